"""The dataset stage: a user's file, or part of another dataset, in the one shape that later stages read."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.config.datasets import (
    FileDataset,
    GivenSplit,
    KeywordLabel,
    SubsetDataset,
    VaderLabel,
    person_column,
)
from dpsize_lib.corpora.checks.doubts import HIDDEN, PLACEHOLDER_TEXT, mended_rows
from dpsize_lib.corpora.duplicates import count_duplicate_rows
from dpsize_lib.corpora.parallel import parallel_map
from dpsize_lib.corpora.placeholders import mark_missing, mark_nobody, mark_rounded
from dpsize_lib.corpora.selection import (
    Place,
    drop_and_map_labels,
    keyword_labels,
    mark_matching,
    mark_top_attributes,
    mark_within_cap,
    plain_labels,
    sentiment_labels,
)
from dpsize_lib.corpora.shards import Shards
from dpsize_lib.corpora.subsample import shuffled
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import matches
from dpsize_lib.limits import MAX_CHARACTERS, READ_CHARACTERS, require_two_classes, too_long_message
from dpsize_lib.runtime.progress import Progress

logger = logging.getLogger(__name__)
COLUMNS = ("id", "text", "label", "attribute", "person", "text_pair", "held_out")
READING_VERSION = 2
"""Raise it when some file gives other rows. A release then holds an older dataset against its source."""
_WORDS_AT_ONCE = 2000


class _RowFilter:
    """Leaves rows out of a source, and counts them by reason."""

    def __init__(self, source_name: str, source: Shards) -> None:
        self._source_name = source_name
        self.dropped = {"blank_title_or_header": source.skipped_rows, HIDDEN: source.hidden_rows}

    def keep(self, frame: pd.DataFrame, is_kept: pd.Series, reason: str) -> pd.DataFrame:
        """Return the marked rows, and count the others under `reason`. To keep none is an error."""
        self.dropped[reason] = int((~is_kept).sum())
        if not is_kept.any():
            raise DpsizeError(f"All rows of {self._source_name} are left out: {reason.replace('_', ' ')}.")
        return frame[is_kept]


def _source_name(settings: FileDataset) -> str:
    """Return what messages call a dataset's source."""
    if settings.lines:
        return str(settings.files[0])
    if settings.huggingface:
        return settings.huggingface.name
    return str(settings.file)


def _read_columns(source: Shards, settings: FileDataset) -> pd.DataFrame:
    """Return the source's columns under the names of their roles, with several text columns joined."""
    frame = pd.DataFrame({role: source.column(name) for role, name in settings.roles.items()})
    if "text" not in frame:
        texts = source.joined(settings.text_columns, settings.separator)
        is_too_long = texts.str.len() > MAX_CHARACTERS
        if is_too_long.any():
            raise DpsizeError(too_long_message(source.place(is_too_long.idxmax())))
        frame["text"] = texts
    return frame


def mark_wanted_rows(source: Shards, settings: FileDataset) -> pd.Series:
    """Mark the rows that `keep` and `drop` let in. A filter that cannot be meant is an error."""
    wanted = pd.Series(True, range(len(source)))
    for key, conditions in settings.filters.items():
        for name, condition in conditions.items():
            is_identifier = name in (settings.id, settings.attribute, settings.person)
            values = source.column(name)
            matching = mark_matching(values, condition, f"{key}.{name}", source.place, as_typed=is_identifier)
            if key == "keep":
                wanted &= matching
            else:
                wanted &= ~matching
    return wanted


def _mark_labelled(frame: pd.DataFrame, settings: FileDataset) -> pd.Series:
    """Mark the rows that have a numbered class. The number -1 means none, unless `label_map` names it."""
    if settings.label_map and "-1" in settings.label_map:
        return pd.Series(True, frame.index)
    return frame["label"] != "-1"


def _mark_written(frame: pd.DataFrame, source: Shards, settings: FileDataset) -> pd.Series:
    """Mark the rows that have more in their text than a placeholder such as [removed]."""
    has_placeholder = pd.concat([source.texts(name).isna() for name in settings.text_columns], axis=1)
    is_placeholder = has_placeholder.any(axis=1)[frame.index]
    if len(settings.text_columns) > 1:
        is_placeholder &= frame["text"].str.strip() == ""
    return ~is_placeholder


def _lacking_values(frame: pd.DataFrame, settings: FileDataset, role: str) -> dict[str, pd.Series]:
    """Mark the rows whose cell for this role is no real value, by the phrase that says what it is."""
    values = frame[role]
    lacking = {"is empty": values.str.strip() == ""}
    if matches(settings.as_typed or (), settings.roles[role]):
        return lacking
    is_missing = mark_missing(values)
    if role == "label":  # What the label's own settings name is meant.
        is_missing &= ~values.str.strip().isin([*(settings.drop_labels or ()), *(settings.label_map or ())])
    if role == person_column(settings):
        is_missing |= mark_nobody(values)
    lacking["has a placeholder such as NA or [deleted]"] = is_missing
    if role != "label":
        lacking["has an id that a spreadsheet has rounded"] = mark_rounded(values)
    return lacking


def _mark_complete(frame: pd.DataFrame, settings: FileDataset, place: Place) -> pd.Series:
    """Mark the rows that have all required values. Others are an error unless the settings drop them."""
    is_incomplete = pd.Series(False, frame.index)
    first_fault = None
    for role in frame.filter(["id", "label", "attribute", "person"]):
        for phrase, is_lacking in _lacking_values(frame, settings, role).items():
            is_incomplete |= is_lacking
            if is_lacking.any() and (not first_fault or is_lacking.idxmax() < first_fault[0]):
                first_fault = (is_lacking.idxmax(), settings.roles[role], phrase)
    if first_fault and settings.incomplete_rows == "error":
        row, column, phrase = first_fault
        advice = "Fill it in, or set 'incomplete_rows: drop'."
        if phrase != "is empty":
            advice = (
                "One such value may stand for many. Export the real ones, or set 'incomplete_rows: drop' to "
                f"leave these rows out. If each is a real value, set 'as_typed: [{column}]'."
            )
        raise DpsizeError(
            f"The column '{column}' {phrase} at {place(row)} (incomplete rows: {is_incomplete.sum()}). "
            f"{advice}"
        )
    return ~is_incomplete


def _refuse_repeated_ids(ids: pd.Series, place: Place) -> None:
    is_repeated = ids.duplicated()
    if is_repeated.any():
        raise DpsizeError(f"The id at {place(is_repeated.idxmax())} repeats an earlier one.")


def _warn_of_words_among_numbers(labels: pd.Series, place: Place) -> None:
    is_word = pd.to_numeric(labels.dropna(), errors="coerce").isna()
    if 0 < is_word.mean() < 0.5:
        logger.warning(
            f"Most labels are numbers, but {is_word.sum():,} are not, the first at "
            f"{place(is_word.idxmax())}. They count as classes of their own."
        )


def _final_labels(frame: pd.DataFrame, settings: FileDataset, place: Place, workers: int) -> pd.Series:
    """Return each row's class. It is missing where `drop_labels` leaves the row out."""
    if isinstance(settings.label, VaderLabel):
        labels = sentiment_labels(frame["text"], settings.label.vader, workers)
        return drop_and_map_labels(labels, settings, place)
    labels = drop_and_map_labels(plain_labels(frame["label"]), settings, place)
    _warn_of_words_among_numbers(labels, place)
    return labels


def _mark_held_out(frame: pd.DataFrame, source: Shards, split: GivenSplit, source_name: str) -> pd.Series:
    """Mark the validation rows of the corpus's own split."""
    values = source.column(split.column)[frame.index]
    held_out = mark_matching(values, split.value, "validation.value", source.place, as_typed=False)
    if held_out.all():
        raise DpsizeError(
            f"Every row of {source_name} has validation.value in the column "
            f"'{split.column}', so it cannot be split by that."
        )
    return held_out


def from_file(
    settings: FileDataset, workers: int = 1, files: Sequence[Path] = ()
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Return a dataset's rows, and how many were left out for each reason. `files` are a download's."""
    source = Shards.of(settings, files)
    source_name = _source_name(settings)
    frame = _read_columns(source, settings)
    if frame.empty:
        raise DpsizeError(f"{source_name} has no rows.")

    row_filter = _RowFilter(source_name, source)
    if settings.keep or settings.drop:
        frame = row_filter.keep(frame, mark_wanted_rows(source, settings), "filtered")
    if isinstance(settings.label, str) and source.has_numbered_classes(settings.label):
        frame = row_filter.keep(frame, _mark_labelled(frame, settings), "unlabelled")
    frame = row_filter.keep(frame, _mark_written(frame, source, settings), PLACEHOLDER_TEXT)
    frame = row_filter.keep(frame, _mark_complete(frame, settings, source.place), "incomplete")

    if "id" not in frame:
        frame["id"] = frame.index.astype(str)
    _refuse_repeated_ids(frame["id"], source.place)

    if isinstance(settings.label, KeywordLabel):
        frame["label"] = keyword_labels(frame["text"], settings.label.keywords)
        frame = row_filter.keep(frame, frame["label"].notna(), "keywords_of_no_single_class")
    if settings.label is not False:
        frame["label"] = _final_labels(frame, settings, source.place, workers)
    if settings.drop_labels:
        frame = row_filter.keep(frame, frame["label"].notna(), "label_dropped")

    if settings.top_attributes:
        is_in_top = mark_top_attributes(frame, settings.top_attributes, source_name)
        frame = row_filter.keep(frame, is_in_top, "outside_top_attributes")
    if settings.rows_per_author:
        is_within_cap = mark_within_cap(frame, settings.rows_per_author)
        frame = row_filter.keep(frame, is_within_cap, "beyond_rows_per_author")
    if settings.validation:
        frame["held_out"] = _mark_held_out(frame, source, settings.validation, source_name)
    frame.attrs["mended"] = source.mended_rows
    frame.attrs["was_garbled"] = source.was_garbled
    return frame, row_filter.dropped


def _take_balanced(frame: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Take one row of each label in turn, until there are so many."""
    counts = frame["label"].value_counts()
    most_rows = len(counts) * counts.min()
    if rows > most_rows:
        raise DpsizeError(f"rows is {rows}, but the rarest label allows {most_rows} in balance.")
    turns = frame.groupby("label").cumcount()
    return frame.loc[turns.sort_values(kind="stable").index[:rows]]


def from_dataset(
    parent: pd.DataFrame, settings: SubsetDataset, seed: int
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Return a subset of another dataset's rows, in their order, and how many were left out."""
    frame = parent
    if settings.top_attributes:
        frame = frame[mark_top_attributes(frame, settings.top_attributes, f"'{settings.subset_of}'")]
    if settings.rows_per_author:
        frame = frame[mark_within_cap(frame, settings.rows_per_author)]
    rows = settings.rows
    if rows:
        if rows > len(frame):
            raise DpsizeError(f"rows is {rows}, but this subset of '{settings.subset_of}' has {len(frame)}.")
        frame = frame.iloc[shuffled(len(frame), seed)]
        frame = _take_balanced(frame, rows) if settings.balance_labels else frame.head(rows)
        frame = frame.sort_index()
    return frame, {"outside_subset": len(parent) - len(frame)}


def _word_count(text: str) -> int:
    """Count a text's tokens as nltk splits them."""
    from nltk import word_tokenize  # Planning reads this module, and nltk imports scikit-learn.

    pieces = [text]
    if len(text) > 10 * _WORDS_AT_ONCE:  # some of nltk's patterns take time in the square of a run's length
        words = [word[:100] for word in text.split()]
        starts = range(0, len(words), _WORDS_AT_ONCE)
        pieces = [" ".join(words[start : start + _WORDS_AT_ONCE]) for start in starts]
    # preserve_line spares nltk its sentence model, which would have to be downloaded.
    return sum(len(word_tokenize(piece, preserve_line=True)) for piece in pieces)


def write_dataset(
    frame: pd.DataFrame,
    dropped: dict[str, int],
    settings: dict[str, Any],
    path: Path,
    malformed_at: Sequence[str] = (),
    workers: int = 1,
) -> None:
    """Store the rows with the figures that describe them."""
    for column in frame.filter(["label", "attribute"]):
        require_two_classes(frame[column].nunique(), column, settings["dataset"])
    dropped = {reason: count for reason, count in dropped.items() if count}
    for reason, count in dropped.items():
        logger.info(f"{count:,} rows left out: {reason.replace('_', ' ')}")
    word_counts = parallel_map(_word_count, frame["text"], workers)
    words = sum(Progress(len(frame), "texts measured").track(word_counts))
    summary = {
        "rows": len(frame),
        "avg_words": words / len(frame),
        "utility_labels": frame["label"].nunique() if "label" in frame else None,
        "privacy_labels": frame["attribute"].nunique() if "attribute" in frame else None,
        "empty_texts": int((frame["text"].str.strip() == "").sum()),
        "repeated_texts": count_duplicate_rows(frame["text"]),
        "long_texts": int((frame["text"].str.len() > READ_CHARACTERS).sum()),
        "dropped": dropped,
        "malformed_at": list(malformed_at),
    }
    if mended := frame.attrs.get("mended"):
        summary["mended_rows"] = mended
        logger.warning(mended_rows(mended))
    if frame.attrs.get("was_garbled"):
        summary["was_garbled"] = True
    record = {"settings": settings, "summary": summary, "reading": READING_VERSION}
    write_frame(frame.filter(COLUMNS), path, record)
