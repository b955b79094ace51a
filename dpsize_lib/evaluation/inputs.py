"""Users' frames and files as files for an evaluation's jobs, with only the columns that play a role."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dpsize_lib.config.datasets import EACH_ROW, TextFormat
from dpsize_lib.corpora.readers import read_table, text_column
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.formats.saved import as_table
from dpsize_lib.formats.values import as_text, mended

PART = "dpsize_part"
HELD_OUT = "held_out"
"""The column that tells joined training and held-out rows apart, and its value for the latter."""


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def column_names(roles: Sequence[Any], person: Any = None) -> list[str]:
    """Return the distinct columns that these roles name. A computed label names none."""
    if person != EACH_ROW:
        roles = [*roles, person]
    return list(dict.fromkeys(role for role in roles if isinstance(role, str)))


def _as_array(column: pd.Series) -> pa.Array:
    """Return a frame's column as numbers if it holds nothing else, and otherwise as text."""
    if column.dtype.kind in "biuf":
        return pa.array(column)
    cells = column.astype(object).where(column.notna(), None)
    if nested_types := {list, dict} & set(map(type, cells)):
        raise DpsizeError(f"The column '{column.name}' holds a {nested_types.pop().__name__}, and not text.")
    return pa.array([mended(as_text(cell)) for cell in cells], pa.large_string())


def frame_columns(data: Any, names: Sequence[str]) -> pa.Table:
    """Return only these columns, so that the rest of a frame is never written anywhere."""
    if type(data).__module__.startswith("datasets"):
        table = as_table(data)
        present: list[Any] = table.schema.names
    elif isinstance(data, pd.DataFrame):
        present = list(data.columns)
    else:
        raise DpsizeError(f"Give a DataFrame, a Dataset or the path of a file, not {type(data).__name__}.")
    for name in names:
        if present.count(name) != 1:
            hint = suggest(str(name), map(str, present))
            raise DpsizeError(f"The data has {present.count(name)} columns named '{name}', not one. {hint}")
    if not isinstance(data, pd.DataFrame):
        return table.select(names)
    return pa.table({str(name): _as_array(data[name]) for name in names})


def columns_as_text(data: Any, names: Sequence[str], text_format: TextFormat) -> pa.Table:
    """Return these columns of a frame or a file as text, so that tables of any origin can be joined."""
    if is_path(data):
        path = Path(data).expanduser()
        table = read_table(path, names, text_format).table
    else:
        path = Path("the frame")
        table = frame_columns(data, names)
    return pa.table({name: pa.array(text_column(table, name, path), pa.large_string()) for name in names})


def with_held_out(data: Any, held_out: Any, names: Sequence[str], text_format: TextFormat) -> pa.Table:
    """Return the training rows and the held-out rows as one table, with the column `PART`."""
    tables = []
    for part, rows in {"training": data, HELD_OUT: held_out}.items():
        table = columns_as_text(rows, names, text_format)
        tables.append(table.append_column(PART, pa.array([part] * len(table), pa.string())))
    return pa.concat_tables(tables)


def store_privately(table: pa.Table, path: Path) -> None:
    """Write a table that only the user can read."""
    path.touch(0o600)
    pq.write_table(table, path)
