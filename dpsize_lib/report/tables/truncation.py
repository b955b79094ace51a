"""How many texts each stage read only in part."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.disk.storage import count_rows, read_record
from dpsize_lib.formats.table import Table
from dpsize_lib.limits import READ_CHARACTERS

COLUMNS = ["dataset", "stage", "variant", "texts", "texts_cut"]


def _counts(path: Path) -> Iterator[tuple[Any, ...]]:
    """The count is None where a file was made before it was kept, or by a user's class that keeps none."""
    record = read_record(path)
    made = record["settings"]
    if "summary" in record:
        if "vader" in str(made["source"]):
            yield (
                made["dataset"],
                "VADER labels",
                "original",
                count_rows(path),
                record["summary"].get("long_texts"),
            )
    elif "guarantee" in record:
        cut = record["provenance"].get(
            "truncated", None if made["stage"] in ("plugin", "files", "select") else 0
        )
        yield made["dataset"], "rewriting", made["variant"], count_rows(path), cut
    elif "role" in made:
        stage = f"classifier {made['classifier']}"
        yield (
            made["dataset"],
            stage,
            made["variant"],
            record["sample"]["train_rows"],
            record["provenance"].get("truncated"),
        )
    else:
        yield path.parent.name, "embedding", path.stem, count_rows(path), record.get("truncated")


def truncation_rows(paths: Sequence[Path]) -> pd.DataFrame:
    """From datasets, rewrites, embeddings and the utility models' predictions. The largest size counts."""
    rows = pd.DataFrame([row for path in paths for row in _counts(path)], columns=COLUMNS)
    largest = rows.groupby(COLUMNS[:3], sort=False)["texts"].idxmax()
    return rows.loc[largest].astype({"texts_cut": "Int64"})


def truncation_table(counts: pd.DataFrame) -> Table:
    rows = [
        [*row[:3], f"{row.texts:,}", "not recorded" if pd.isna(row.texts_cut) else f"{row.texts_cut:,.0f}"]
        for row in counts.itertuples(index=False)
    ]
    notes = [
        f"Models stop at their token limit, and the linear classifier and VADER at {READ_CHARACTERS:,} "
        "characters. A classifier's texts are the training rows of the largest size. Stored texts are whole."
    ]
    header = ["Dataset", "Stage", "Variant", "Texts", "Cut"]
    return Table("Texts cut, by stage", counts, header, rows, notes, text_columns=3)
