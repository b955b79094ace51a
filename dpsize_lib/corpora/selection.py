"""Which rows of a user's file enter the dataset, and under which label."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import Bounds, Condition, FileDataset
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.corpora.persons import person_numbers, plain_name
from dpsize_lib.errors import DpsizeError

Place = Callable[[int], str]
"""Where a row stands in its file."""


def plain_labels(values: pd.Series) -> pd.Series:
    """5 and 5.0 are one class. Attributes and ids are identifiers, and stay as typed."""
    return values.str.strip().str.replace(r"^(-?\d+)(?:\.0+|,00?)$", r"\1", regex=True)


def comparable(values: pd.Series, as_typed: bool = False) -> pd.Series:
    """YAML, JSON, pandas and Excel each spell true and false in their own way."""
    values = values if as_typed else plain_labels(values)
    return values.mask(values.str.lower().isin(["true", "false"]), values.str.lower())


def _listed(values: pd.Series, wanted: list[str], key: str, as_typed: bool = False) -> pd.Series:
    """Mark the rows that have a wanted value. Errors name no value, since it may be a person's name."""
    leaves_out = key.startswith("drop")
    found, asked = comparable(values, as_typed), comparable(pd.Series(wanted, dtype="str"), as_typed)
    unused = np.flatnonzero(~asked.isin(found))
    if len(unused):
        raise DpsizeError(
            f"Value {unused[0] + 1} of {key} matches no row (such values: {len(unused):,}). Values are "
            "compared as typed, with their letter case. Spell it as the file does, or remove it."
        )
    listed = found.isin(asked)
    missed = ~listed & found.map(plain_name).isin(asked.map(plain_name))
    if leaves_out and missed.any():
        raise DpsizeError(
            f"{missed.sum():,} rows differ from a value of {key} only in letter case, spaces or a leading @, "
            "and would stay in. List each spelling, or spell them alike in the file."
        )
    return listed


def meets(values: pd.Series, condition: Condition, key: str, place: Place, identifier: bool) -> pd.Series:
    """An empty cell is within no bounds."""
    if not isinstance(condition, Bounds):
        return _listed(values, condition, key, as_typed=identifier)
    numbers = pd.to_numeric(values.str.strip(), errors="coerce")
    if (odd := numbers.isna() & (values.str.strip() != "")).any():
        raise DpsizeError(f"{key} compares numbers, and the value at {place(odd.idxmax())} is none.")
    low, high = (condition.min, condition.max)
    return numbers.between(-float("inf") if low is None else low, float("inf") if high is None else high)


def mapped_labels(labels: pd.Series, settings: FileDataset, place: Place) -> pd.Series:
    """Missing where the row is to be dropped."""
    if settings.drop_labels:
        labels = labels.mask(_listed(labels, settings.drop_labels, "drop_labels"))
    if settings.label_map is None:
        return labels
    sources = comparable(pd.Series(list(settings.label_map), dtype="str"))
    if sources.duplicated().any():
        raise DpsizeError("label_map names one label twice, as in 5 and 5.0.")
    mapped = comparable(labels).map(dict(zip(sources, settings.label_map.values(), strict=True)))
    if (unknown := mapped.isna() & labels.notna()).any():
        raise DpsizeError(
            f"The label at {place(unknown.idxmax())} is not in label_map (such rows: {unknown.sum():,}). "
            "Add it there, or to 'drop_labels'."
        )
    return mapped.astype("str")


def plainly_typed(texts: pd.Series) -> pd.Series:
    """For computed labels: with straight quotes, composed accents and no HTML entities."""
    import ftfy

    odd = texts.str.contains(r"[^\x00-\x7f]|&#?\w+;")
    return texts.mask(odd, texts[odd].map(lambda text: ftfy.fix_text(text, unescape_html=True)))


def keyword_labels(texts: pd.Series, keywords: Mapping[str, Sequence[str]]) -> pd.Series:
    """Missing unless a text has whole words or phrases of exactly one class, whatever their case."""

    def spaced(text: str) -> str:
        return f" {' '.join(plain_words(text))} "

    plain = texts.map(spaced)
    listed = {name: plainly_typed(pd.Series(words)) for name, words in keywords.items()}
    found = pd.DataFrame(
        {name: plain.str.contains("|".join(map(spaced, words))) for name, words in listed.items()}
    )
    return found.idxmax(axis=1).astype("str").where(found.sum(axis=1) == 1)


def top_values(counts: pd.Series, top: int) -> pd.Index:
    """The `top` values with the highest counts; ties go to the value that sorts first."""
    return counts.sort_index().sort_values(ascending=False, kind="stable").index[:top]


def of_top_attributes(frame: pd.DataFrame, top: int, source: str) -> pd.Series:
    counts = frame["attribute"].value_counts()
    if top > len(counts):
        raise DpsizeError(f"top_attributes is {top}, but {source} has {len(counts)} values.")
    return frame["attribute"].isin(top_values(counts, top))


def within_cap(frame: pd.DataFrame, most: int) -> pd.Series:
    """Mark at most so many rows of each person. Which ones depends on that person's ids alone."""
    persons = person_numbers(frame, "person" if "person" in frame else "attribute")
    mixed = persons.iloc[pd.util.hash_pandas_object(frame["id"], index=False).argsort().to_numpy()]
    return (mixed.groupby(mixed).cumcount() < most).loc[frame.index]
