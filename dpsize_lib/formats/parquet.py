"""Parquet, whose columns keep their types."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import places_to_read
from dpsize_lib.formats.streams import seekable
from dpsize_lib.formats.values import Batch, Rows, rows_per_batch

SETTINGS = ()


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    """Open a Parquet file. Arrow's errors while it is read become a sentence for the user."""
    try:
        yield pq.ParquetFile(seekable(path), buffer_size=2**20, pre_buffer=False)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):  # the system's complaint, and not Arrow's
            raise
        raise DpsizeError(f"{path} is not a readable Parquet file.") from None


def numbered_class_columns(schema: pa.Schema) -> list[str]:
    """Return the columns that the `datasets` library wrote as numbered classes."""
    metadata = schema.metadata or {}
    description = json.loads(metadata.get(b"huggingface", "{}"))
    features = description.get("info", {}).get("features", {})
    return [
        name
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    ]


def number_batches(arrow_batches: Iterable[pa.RecordBatch]) -> Iterator[Batch]:
    """Yield Arrow's batches with their rows numbered from 1."""
    first_row = 1
    for batch in arrow_batches:
        yield Batch(batch.columns, range(first_row, first_row + len(batch)))
        first_row += len(batch)


def _read_batches(path: Path, columns: list[str] | None) -> Iterator[Batch]:
    with open_parquet(path) as file:
        metadata = file.metadata
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        total_bytes = sum(group.total_byte_size for group in groups)
        batch_size = rows_per_batch(metadata.num_rows, total_bytes)
        yield from number_batches(file.iter_batches(batch_size, columns=columns))


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    """Open a Parquet file for reading the needed columns, or all of them."""
    with open_parquet(path) as file:
        schema = file.schema_arrow
    fields = [schema.field(place) for place in places_to_read(schema.names, needed, all_columns, path)]
    names = [field.name for field in fields]
    return Rows(
        names,
        _read_batches(path, None if all_columns else names),
        "row",
        empty=[pa.nulls(0, field.type) for field in fields],
        classes=numbered_class_columns(schema),
    )
