"""Data sets of the Hugging Face `datasets` library, as `save_to_disk` writes them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.disk.globs import is_saved_dataset
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import kept_places
from dpsize_lib.formats.parquet import class_labels
from dpsize_lib.formats.values import BATCH_ROWS, Batch, Rows
from dpsize_lib.limits import CHARACTERS_AT_ONCE

SETTINGS = ()


def as_table(data: Any) -> pa.Table:
    """Of a Dataset, or of splits by their names, which then stand in the column `split`."""
    if not isinstance(data, Mapping):
        return data.with_format("arrow")[:]
    tables = {name: as_table(part) for name, part in data.items()}
    return pa.concat_tables(
        [
            table
            if "split" in table.schema.names
            else table.append_column("split", pa.repeat(name, len(table)))
            for name, table in tables.items()
        ],
        promote_options="default",
    )


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    if not is_saved_dataset(path):
        raise DpsizeError(f"{path} is no file, and no folder that save_to_disk wrote.")
    from datasets import load_from_disk

    try:
        table = as_table(load_from_disk(str(path)))
    except (OSError, ValueError, KeyError, IndexError, pa.ArrowException) as error:
        raise DpsizeError(f"The saved data set {path} cannot be read ({type(error).__name__}).") from None
    classes = class_labels(table.schema)
    table = table.select(kept_places(table.schema.names, needed, all_columns, path))

    def read() -> Iterator[Batch]:
        start = 1
        for batch in table.to_batches(
            min(BATCH_ROWS, 1 + CHARACTERS_AT_ONCE * len(table) // max(table.nbytes, 1))
        ):
            yield Batch(batch.columns, range(start, start + len(batch)))
            start += len(batch)

    empty = [pa.nulls(0, field.type) for field in table.schema]
    return Rows(table.schema.names, read(), "row", empty=empty, classes=classes)
