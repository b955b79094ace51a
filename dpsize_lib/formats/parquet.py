"""Parquet, whose columns keep their types."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import kept_places
from dpsize_lib.formats.streams import seekable
from dpsize_lib.formats.values import BATCH_ROWS, Batch, Rows
from dpsize_lib.limits import CHARACTERS_AT_ONCE

SETTINGS = ()


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        yield pq.ParquetFile(seekable(path), buffer_size=2**20, pre_buffer=False)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):  # the system's complaint, and not Arrow's
            raise
        raise DpsizeError(f"{path} is not a readable Parquet file.") from None


def class_labels(schema: pa.Schema) -> list[str]:
    """The columns that the `datasets` library wrote as numbered classes."""
    stated = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    return [
        name for name, kind in stated.items() if isinstance(kind, dict) and kind.get("_type") == "ClassLabel"
    ]


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    with open_parquet(path) as file:
        schema = file.schema_arrow
    fields = [schema.field(place) for place in kept_places(schema.names, needed, all_columns, path)]
    names = [field.name for field in fields]

    def read() -> Iterator[Batch]:
        with open_parquet(path) as file:
            start, stored = 1, file.metadata
            size = sum(stored.row_group(group).total_byte_size for group in range(stored.num_row_groups))
            at_once = min(BATCH_ROWS, 1 + CHARACTERS_AT_ONCE * stored.num_rows // max(size, 1))
            for batch in file.iter_batches(at_once, columns=None if all_columns else names):
                yield Batch(batch.columns, range(start, start + len(batch)))
                start += len(batch)

    return Rows(
        names,
        read(),
        "row",
        empty=[pa.nulls(0, field.type) for field in fields],
        classes=class_labels(schema),
    )
