"""Which rows of a user's file enter the dataset, and under which label."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import Bounds, Condition, FileDataset
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.corpora.persons import person_numbers, plain_name
from dpsize_lib.errors import DpsizeError

Place = Callable[[int], str]
"""A function that says where a row stands in its file."""


def plain_labels(values: pd.Series) -> pd.Series:
    """Return labels so that 5 and 5.0 are one class. Attributes and ids, by contrast, stay as typed."""
    return values.str.strip().str.replace(r"^(-?\d+)(?:\.0+|,00?)$", r"\1", regex=True)


def comparable(values: pd.Series, as_typed: bool = False) -> pd.Series:
    """Return values in the form in which those of a file and of a configuration are compared.

    YAML, JSON, pandas and Excel each spell true and false in their own way, so those go into lower case.
    Unless `as_typed`, the values also become plain labels.
    """
    if not as_typed:
        values = plain_labels(values)
    lowered = values.str.lower()
    return values.mask(lowered.isin(["true", "false"]), lowered)


def _mark_listed(values: pd.Series, listed: list[str], key: str, as_typed: bool = False) -> pd.Series:
    """Mark the rows that have a listed value. Errors name no value, since it may be a person's name."""
    row_values = comparable(values, as_typed)
    listed_values = comparable(pd.Series(listed, dtype="str"), as_typed)
    unused = np.flatnonzero(~listed_values.isin(row_values))
    if len(unused):
        raise DpsizeError(
            f"Value {unused[0] + 1} of {key} matches no row (such values: {len(unused):,}). Values are "
            "compared as typed, with their letter case. Spell it as the file does, or remove it."
        )
    is_listed = row_values.isin(listed_values)
    if key.startswith("drop"):
        is_missed = ~is_listed & row_values.map(plain_name).isin(listed_values.map(plain_name))
        if is_missed.any():
            raise DpsizeError(
                f"{is_missed.sum():,} rows differ from a value of {key} only in letter case, spaces or a "
                "leading @, and would stay in. List each spelling, or spell them alike in the file."
            )
    return is_listed


def _mark_within_bounds(values: pd.Series, bounds: Bounds, key: str, place: Place) -> pd.Series:
    """Mark the rows whose number is within the bounds. An empty cell is within none."""
    stripped = values.str.strip()
    numbers = pd.to_numeric(stripped, errors="coerce")
    is_no_number = numbers.isna() & (stripped != "")
    if is_no_number.any():
        raise DpsizeError(f"{key} compares numbers, and the value at {place(is_no_number.idxmax())} is none.")
    low = -np.inf if bounds.min is None else bounds.min
    high = np.inf if bounds.max is None else bounds.max
    return numbers.between(low, high)


def mark_matching(
    values: pd.Series, condition: Condition, key: str, place: Place, as_typed: bool
) -> pd.Series:
    """Mark the rows that meet the condition which the configuration gives at `key`."""
    if isinstance(condition, Bounds):
        return _mark_within_bounds(values, condition, key, place)
    return _mark_listed(values, condition, key, as_typed)


def _comparable_keys(label_map: Mapping[str, str]) -> pd.Series:
    return comparable(pd.Series(list(label_map), dtype="str"))


def look_up_labels(labels: pd.Series, label_map: Mapping[str, str]) -> pd.Series:
    """Return the class that `label_map` gives each label. It is missing where the map gives none."""
    classes = dict(zip(_comparable_keys(label_map), label_map.values(), strict=True))
    return comparable(labels).map(classes)


def drop_and_map_labels(labels: pd.Series, settings: FileDataset, place: Place) -> pd.Series:
    """Apply `drop_labels` and `label_map`. The label of a row that is to be dropped becomes missing."""
    if settings.drop_labels:
        labels = labels.mask(_mark_listed(labels, settings.drop_labels, "drop_labels"))
    if settings.label_map is None:
        return labels
    if _comparable_keys(settings.label_map).duplicated().any():
        raise DpsizeError("label_map names one label twice, as in 5 and 5.0.")
    classes = look_up_labels(labels, settings.label_map)
    is_unknown = classes.isna() & labels.notna()
    if is_unknown.any():
        raise DpsizeError(
            f"The label at {place(is_unknown.idxmax())} is not in label_map (such rows: "
            f"{is_unknown.sum():,}). Add it there, or to 'drop_labels'."
        )
    return classes.astype("str")


def plainly_typed(texts: pd.Series) -> pd.Series:
    """Return texts as computed labels read them: with straight quotes, composed accents, no HTML entities."""
    import ftfy

    may_change = texts.str.contains(r"[^\x00-\x7f]|&#?\w+;")
    fixed_texts = texts[may_change].map(lambda text: ftfy.fix_text(text, unescape_html=True))
    return texts.mask(may_change, fixed_texts)


def sentiment_labels(texts: pd.Series, threshold: float, workers: int = 1) -> pd.Series:
    """Return VADER's class for each text, however it was typed."""
    from dpsize_lib.corpora.vader import vader_labels

    labels = vader_labels(plainly_typed(texts).tolist(), threshold, workers)
    return pd.Series(labels, texts.index, dtype="str")


def _spaced_words(text: str) -> str:
    """Return a text's plain words with a space on both sides of each, so that only whole words match."""
    return " " + " ".join(plain_words(text)) + " "


def keyword_labels(texts: pd.Series, keywords: Mapping[str, Sequence[str]]) -> pd.Series:
    """Return the class whose words or phrases each text has. It is missing unless there is exactly one."""
    spaced_texts = plainly_typed(texts).map(_spaced_words)
    columns = {}
    for name, phrases in keywords.items():
        pattern = "|".join(map(_spaced_words, plainly_typed(pd.Series(phrases))))
        columns[name] = spaced_texts.str.contains(pattern)
    has_class = pd.DataFrame(columns)
    first_class = has_class.idxmax(axis=1).astype("str")
    return first_class.where(has_class.sum(axis=1) == 1)


def mark_top_attributes(frame: pd.DataFrame, top: int, source_name: str) -> pd.Series:
    """Mark the rows of the `top` most frequent attribute values. Ties go to the value that sorts first."""
    counts = frame["attribute"].value_counts()
    if top > len(counts):
        raise DpsizeError(f"top_attributes is {top}, but {source_name} has {len(counts)} values.")
    ranked = counts.sort_index().sort_values(ascending=False, kind="stable")
    return frame["attribute"].isin(ranked.index[:top])


def mark_within_cap(frame: pd.DataFrame, rows_per_person: int) -> pd.Series:
    """Mark at most so many rows of each person. Which ones depends on that person's ids alone."""
    persons = person_numbers(frame, "person" if "person" in frame else "attribute")
    id_hashes = pd.util.hash_pandas_object(frame["id"], index=False)
    in_hash_order = persons.iloc[id_hashes.argsort().to_numpy()]
    place_within_person = in_hash_order.groupby(in_hash_order).cumcount()
    return (place_within_person < rows_per_person).loc[frame.index]
