"""The dataset stage: a user's file, or part of another dataset, in the one shape that later stages read."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from nltk import word_tokenize

from dpsize_lib.config.datasets import FileDataset, KeywordLabel, SubsetDataset, VaderLabel
from dpsize_lib.corpora.checks.doubts import mended_rows
from dpsize_lib.corpora.duplicates import count_repeats
from dpsize_lib.corpora.parallel import parallel_map
from dpsize_lib.corpora.selection import (
    Place,
    keyword_labels,
    mapped_labels,
    meets,
    of_top_attributes,
    plain_labels,
    plainly_typed,
    top_values,
    within_cap,
)
from dpsize_lib.corpora.shards import Shards
from dpsize_lib.corpora.subsample import shuffled
from dpsize_lib.disk.checksums import large_digests
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import MAX_CHARACTERS, READ_CHARACTERS, require_two_classes, too_long
from dpsize_lib.runtime.progress import Progress

__all__ = ["COLUMNS", "from_dataset", "from_file", "top_values", "write_dataset"]
logger = logging.getLogger(__name__)
COLUMNS = ("id", "text", "label", "attribute", "person", "text_pair", "held_out")
_WORDS_AT_ONCE = 2000


def _columns(source: Shards, settings: FileDataset) -> pd.DataFrame:
    frame = pd.DataFrame({role: source.column(name) for role, name in settings.roles.items()})
    if "text" not in frame:
        joined = source.joined(settings.text_columns, settings.separator)
        if (long := joined.str.len() > MAX_CHARACTERS).any():
            raise DpsizeError(too_long(source.place(long.idxmax())))
        frame["text"] = joined
    return frame


def wanted_rows(source: Shards, settings: FileDataset) -> pd.Series:
    """Mark the rows that `keep` and `drop` let in. A filter that cannot be meant is an error."""
    wanted = pd.Series(True, range(len(source)))
    for key, conditions in (("keep", settings.keep), ("drop", settings.drop)):
        for name, condition in (conditions or {}).items():
            identifier = name in (settings.id, settings.attribute, settings.person)
            met = meets(source.column(name), condition, f"{key}.{name}", source.place, identifier)
            wanted &= met if key == "keep" else ~met
    return wanted


def _complete(frame: pd.DataFrame, settings: FileDataset, place: Place) -> pd.Series:
    required = frame.filter(["id", "label", "attribute", "person"])
    blank = pd.DataFrame({role: required[role].str.strip() == "" for role in required}, frame.index)
    incomplete = blank.any(axis=1)
    if incomplete.any() and settings.incomplete_rows == "error":
        row = incomplete.idxmax()
        raise DpsizeError(
            f"The column '{settings.roles[blank.loc[row].idxmax()]}' is empty at {place(row)} "
            f"(incomplete rows: {incomplete.sum()}). Fill it in, or set 'incomplete_rows: drop'."
        )
    return ~incomplete


def _labels(frame: pd.DataFrame, settings: FileDataset, place: Place, workers: int) -> pd.Series:
    if isinstance(settings.label, VaderLabel):
        from dpsize_lib.corpora.vader import vader_labels

        labels = pd.Series(
            vader_labels(plainly_typed(frame["text"]).tolist(), settings.label.vader, workers), frame.index
        )
        return mapped_labels(labels.astype("str"), settings, place)
    labels = mapped_labels(plain_labels(frame["label"]), settings, place)
    odd = pd.to_numeric(labels.dropna(), errors="coerce").isna()
    if 0 < odd.mean() < 0.5:
        logger.warning(
            f"Most labels are numbers, but {odd.sum():,} are not, the first at {place(odd.idxmax())}. "
            "They count as classes of their own."
        )
    return labels


def from_file(
    settings: FileDataset, workers: int = 1, files: Sequence[Path] = ()
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The rows, and how many were left out for each reason. `files` are those of a download."""
    source, name = Shards.of(settings, files), _source_name(settings)
    frame, dropped = _columns(source, settings), {"blank_title_or_header": source.skipped_rows}
    if frame.empty:
        raise DpsizeError(f"{name} has no rows.")

    def kept(rows: pd.Series, reason: str) -> pd.DataFrame:
        dropped[reason] = int((~rows).sum())
        if not rows.any():
            raise DpsizeError(f"All rows of {name} are left out: {reason.replace('_', ' ')}.")
        return frame[rows]

    if settings.keep or settings.drop:
        frame = kept(wanted_rows(source, settings), "filtered")
    if isinstance(settings.label, str) and source.has_numbered_classes(settings.label):
        frame = kept((frame["label"] != "-1") | ("-1" in (settings.label_map or ())), "unlabelled")
    frame = kept(_complete(frame, settings, source.place), "incomplete")
    if "id" not in frame:
        frame["id"] = frame.index.astype(str)
    if (repeated := frame["id"].duplicated()).any():
        raise DpsizeError(f"The id at {source.place(repeated.idxmax())} repeats an earlier one.")
    if isinstance(settings.label, KeywordLabel):
        frame["label"] = keyword_labels(plainly_typed(frame["text"]), settings.label.keywords)
        frame = kept(frame["label"].notna(), "keywords_of_no_single_class")
    if settings.label is not False:
        frame["label"] = _labels(frame, settings, source.place, workers)
    if settings.drop_labels:
        frame = kept(frame["label"].notna(), "label_dropped")
    if settings.top_attributes:
        frame = kept(of_top_attributes(frame, settings.top_attributes, name), "outside_top_attributes")
    if settings.rows_per_author:
        frame = kept(within_cap(frame, settings.rows_per_author), "beyond_rows_per_author")
    if split := settings.validation:
        values = source.column(split.column)[frame.index]
        frame["held_out"] = held = meets(values, split.value, "validation.value", source.place, False)
        if held.all():
            raise DpsizeError(
                f"Every row of {name} has validation.value in the column "
                f"'{split.column}', so it cannot be split by that."
            )
    frame.attrs["mended"] = source.mended_rows
    return frame, dropped


def _source_name(settings: FileDataset) -> str:
    if settings.lines:
        return str(settings.files[0])
    return settings.huggingface.name if settings.huggingface else str(settings.file)


def _balanced(frame: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Take one row of each label in turn."""
    counts = frame["label"].value_counts()
    if rows > len(counts) * counts.min():
        raise DpsizeError(
            f"rows is {rows}, but the rarest label allows {len(counts) * counts.min()} in balance."
        )
    return frame.loc[frame.groupby("label").cumcount().sort_values(kind="stable").index[:rows]]


def from_dataset(
    parent: pd.DataFrame, settings: SubsetDataset, seed: int
) -> tuple[pd.DataFrame, dict[str, int]]:
    frame = parent
    if top := settings.top_attributes:
        frame = frame[of_top_attributes(frame, top, f"'{settings.subset_of}'")]
    if settings.rows_per_author:
        frame = frame[within_cap(frame, settings.rows_per_author)]
    if rows := settings.rows:
        if rows > len(frame):
            raise DpsizeError(f"rows is {rows}, but this subset of '{settings.subset_of}' has {len(frame)}.")
        frame = frame.iloc[shuffled(len(frame), seed)]
        frame = (_balanced(frame, rows) if settings.balance_labels else frame.head(rows)).sort_index()
    return frame, {"outside_subset": len(parent) - len(frame)}


def _word_count(text: str) -> int:
    pieces = [text]
    if len(text) > 10 * _WORDS_AT_ONCE:  # some of nltk's patterns take time in the square of a run's length
        words = [word[:100] for word in text.split()]
        pieces = [" ".join(words[at : at + _WORDS_AT_ONCE]) for at in range(0, len(words), _WORDS_AT_ONCE)]
    # preserve_line spares nltk its sentence model, which would have to be downloaded.
    return sum(len(word_tokenize(piece, preserve_line=True)) for piece in pieces)


def write_dataset(
    frame: pd.DataFrame,
    dropped: dict[str, int],
    settings: dict[str, Any],
    path: Path,
    malformed_at: Sequence[str] = (),
    workers: int = 1,
    sources: Sequence[Path] = (),
) -> None:
    """Store the rows with the figures that describe them."""
    for column in frame.filter(["label", "attribute"]):
        require_two_classes(frame[column].nunique(), column, settings["dataset"])
    dropped = {reason: count for reason, count in dropped.items() if count}
    for reason, count in dropped.items():
        logger.info(f"{count:,} rows left out: {reason.replace('_', ' ')}")
    words = sum(
        Progress(len(frame), "texts measured").track(parallel_map(_word_count, frame["text"], workers))
    )
    summary = {
        "rows": len(frame),
        "avg_words": words / len(frame),
        "utility_labels": frame["label"].nunique() if "label" in frame else None,
        "privacy_labels": frame["attribute"].nunique() if "attribute" in frame else None,
        "empty_texts": int((frame["text"].str.strip() == "").sum()),
        "repeated_texts": count_repeats(frame["text"]),
        "long_texts": int((frame["text"].str.len() > READ_CHARACTERS).sum()),
        "dropped": dropped,
        "malformed_at": list(malformed_at),
    }
    if mended := frame.attrs.get("mended"):
        summary["mended_rows"] = mended
        logger.warning(mended_rows(mended))
    hashes = {"large_sources": found} if (found := large_digests(sources)) else {}
    write_frame(frame.filter(COLUMNS), path, {"settings": settings, "summary": summary, **hashes})
