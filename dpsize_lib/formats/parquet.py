"""Parquet, whose columns keep their types."""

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

SETTINGS = ()


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        yield pq.ParquetFile(seekable(path))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):  # the system's complaint, and not Arrow's
            raise
        raise DpsizeError(f"{path} is not a readable Parquet file.") from None


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    with open_parquet(path) as file:
        schema = file.schema_arrow
    fields = [schema.field(place) for place in kept_places(schema.names, needed, all_columns, path)]
    names = [field.name for field in fields]

    def read() -> Iterator[Batch]:
        with open_parquet(path) as file:
            start = 1
            for batch in file.iter_batches(BATCH_ROWS, columns=None if all_columns else names):
                yield Batch(batch.columns, range(start, start + len(batch)))
                start += len(batch)

    return Rows(names, read(), "row", empty=[pa.nulls(0, field.type) for field in fields])
