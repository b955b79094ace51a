"""How many texts each stage read only in part."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dpsize_lib.disk.storage import count_rows, read_record
from dpsize_lib.formats.table import Table
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.store.paths import ORIGINAL

_MAY_CUT_UNRECORDED = ("plugin", "files", "select")
"""If the rewrites of any other stage record no count, then none of their texts was cut."""


class _Count(NamedTuple):
    """How many texts one stage read, and how many of them it cut."""

    dataset: str
    stage: str
    variant: str
    texts: int
    texts_cut: int | None
    """It is None if the file does not record it, as when a user's class keeps no count."""


def _read_count(path: Path) -> _Count | None:
    """Return what a file records of cut texts, or None for a dataset whose labels VADER did not make."""
    record = read_record(path)
    settings = record["settings"]
    if "summary" in record:
        if "vader" not in str(settings["source"]):
            return None
        cut = record["summary"].get("long_texts")
        return _Count(settings["dataset"], "VADER labels", ORIGINAL, count_rows(path), cut)
    if "guarantee" in record:
        default = None if settings["stage"] in _MAY_CUT_UNRECORDED else 0
        cut = record["provenance"].get("truncated", default)
        return _Count(settings["dataset"], "rewriting", settings["variant"], count_rows(path), cut)
    if "role" in settings:
        stage = f"classifier {settings['classifier']}"
        cut = record["provenance"].get("truncated")
        return _Count(settings["dataset"], stage, settings["variant"], record["sample"]["train_rows"], cut)
    return _Count(path.parent.name, "embedding", path.stem, count_rows(path), record.get("truncated"))


def truncation_rows(paths: Sequence[Path]) -> pd.DataFrame:
    """Return the counts in datasets, rewrites, embeddings and utility predictions, at the largest size."""
    counts = [count for count in map(_read_count, paths) if count is not None]
    rows = pd.DataFrame(counts, columns=list(_Count._fields))
    largest = rows.groupby(["dataset", "stage", "variant"], sort=False)["texts"].idxmax()
    return rows.loc[largest].astype({"texts_cut": "Int64"})


def truncation_table(counts: pd.DataFrame) -> Table:
    """Lay out what `truncation_rows` returns."""
    rows = []
    for count in counts.itertuples():
        cut = "not recorded" if pd.isna(count.texts_cut) else f"{count.texts_cut:,.0f}"
        rows.append([count.dataset, count.stage, count.variant, f"{count.texts:,}", cut])
    notes = [
        f"Models stop at their token limit, and the linear classifier and VADER at {READ_CHARACTERS:,} "
        "characters. A classifier's texts are the training rows of the largest size. Stored texts are whole."
    ]
    header = ["Dataset", "Stage", "Variant", "Texts", "Cut"]
    return Table("Texts cut, by stage", counts, header, rows, notes, text_columns=3)
