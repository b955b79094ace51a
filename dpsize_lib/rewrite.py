"""Rewriting one column of a file, outside any study."""

import csv
import gzip
import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dpsize_lib.adaptation.public_text import check_adapted_model
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.readers import find_column, is_parquet, read_table, text_column
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.privatize import privatize
from dpsize_lib.storage import atomic_path

logger = logging.getLogger(__name__)


def _write(table: pa.Table, path: Path, delimiter: str) -> None:
    with atomic_path(path) as scratch:
        if is_parquet(path):
            # Schema metadata could hold anything, the original texts included.
            pq.write_table(table.replace_schema_metadata(), scratch)
            return
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(scratch, "wt", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, delimiter=delimiter)
            writer.writerow(table.column_names)
            writer.writerows(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _is_tsv(path: Path) -> bool:
    return path.name.lower().endswith((".tsv", ".tsv.gz"))


def rewrite_file(
    source: Path,
    target: Path,
    mechanism: Mechanism,
    column: str = "text",
    seed: int | None = None,
    form: TextFormat | None = None,
) -> int:
    """Copy `source` to `target` with one column rewritten, and return the number of rows.

    Without a seed the noise comes from 128 bits of the operating system's entropy.
    """
    if source.exists() and target.exists() and source.samefile(target):
        raise DpsizeError(f"{target} is the input file, which is never overwritten.")
    if not (is_parquet(target) or _is_tsv(target) or target.name.lower().endswith((".csv", ".csv.gz"))):
        raise DpsizeError(f"The output {target} must end in .csv, .tsv or .parquet (or .csv.gz, .tsv.gz).")
    read = read_table(source, [column], form or TextFormat(), all_columns=True)
    table = read.table
    if read.skipped_rows:
        logger.info(f"{read.skipped_rows:,} blank, title or repeated header rows are left out.")
    texts = text_column(table, column, source)
    if model := getattr(getattr(mechanism, "settings", None), "model", None):
        check_adapted_model(model, texts, str(source))
    rewrites = privatize(mechanism, texts, np.random.SeedSequence(seed))
    place = find_column(table.column_names, column, source)
    table = table.set_column(place, table.column_names[place], pa.array(rewrites, pa.large_string()))
    _write(table, target, "\t" if _is_tsv(target) else read.delimiter.replace("\t", ","))
    return len(table)
