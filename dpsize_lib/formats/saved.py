"""Data sets of the Hugging Face `datasets` library, as `save_to_disk` writes them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.disk.globs import is_saved_dataset
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import places_to_read
from dpsize_lib.formats.parquet import number_batches, numbered_class_columns
from dpsize_lib.formats.values import Rows, rows_per_batch

SETTINGS = ()


def as_table(data: Any) -> pa.Table:
    """Return a Dataset as a table, or a mapping of splits as one table with their names in `split`."""
    if not isinstance(data, Mapping):
        return data.with_format("arrow")[:]
    tables = []
    for name, split in data.items():
        table = as_table(split)
        if "split" not in table.schema.names:
            table = table.append_column("split", pa.repeat(name, len(table)))
        tables.append(table)
    return pa.concat_tables(tables, promote_options="default")


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    """Open a saved data set for reading the needed columns, or all of them."""
    if not is_saved_dataset(path):
        raise DpsizeError(f"{path} is no file, and no folder that save_to_disk wrote.")
    from datasets import load_from_disk

    try:
        table = as_table(load_from_disk(str(path)))
    except (OSError, ValueError, KeyError, IndexError, pa.ArrowException) as error:
        raise DpsizeError(f"The saved data set {path} cannot be read ({type(error).__name__}).") from None
    classes = numbered_class_columns(table.schema)
    table = table.select(places_to_read(table.schema.names, needed, all_columns, path))
    batch_size = rows_per_batch(len(table), table.nbytes)
    return Rows(
        table.schema.names,
        number_batches(table.to_batches(batch_size)),
        "row",
        empty=[pa.nulls(0, field.type) for field in table.schema],
        classes=classes,
    )
