"""Reading users' files, in any format. Every value stays the text it was typed as."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import ne
from pathlib import Path
from types import ModuleType

import pyarrow as pa
import pyarrow.compute as pc

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats import delimited, json_rows, parquet, saved, workbook
from dpsize_lib.formats.header import Record, find_column
from dpsize_lib.formats.parquet import open_parquet
from dpsize_lib.formats.streams import format_of, named_format
from dpsize_lib.formats.values import Batch, Rows, mended
from dpsize_lib.formats.writers import as_arrow
from dpsize_lib.limits import MAX_CHARACTERS, too_deep, too_long

__all__ = [
    "Record",
    "SourceTable",
    "check_columns",
    "checked_tables",
    "find_column",
    "is_parquet",
    "open_parquet",
    "open_rows",
    "read_table",
    "text_column",
]
_READERS: dict[str, tuple[ModuleType, str]] = {
    **dict.fromkeys(["csv", "tsv"], (delimited, "text")),
    **dict.fromkeys(["json", "jsonl"], (json_rows, "JSON")),
    "parquet": (parquet, "Parquet"),
    "xlsx": (workbook, "Excel"),
    "saved": (saved, "Arrow"),
}


@dataclass(frozen=True)
class SourceTable:
    table: pa.Table
    lines: Sequence[int]
    """Each row's line in a text file, or else its number, counted from 1."""
    unit: str
    skipped_rows: int = 0
    """Blank rows, rows above the header, and repeats of the header where files were joined."""
    delimiter: str = ","
    mended: int = 0
    """Rows in which half of a surrogate pair was replaced."""
    classes: Sequence[str] = ()
    """The columns of numbered classes, in which -1 means that a row has none."""

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"


def is_parquet(path: Path) -> bool:
    return named_format(path) == "parquet"


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool = False) -> Rows:
    """The `needed` columns under their names in the file, or all of its columns."""
    if not (path.is_file() or path.is_dir()):
        raise DpsizeError(f"The file {path} does not exist." if not path.exists() else f"{path} is no file.")
    reader, name = _READERS[format_of(path)]
    for key in TextFormat.model_fields:
        if getattr(form, key) is not None and key not in reader.SETTINGS:
            raise DpsizeError(f"'{key}' does not apply to the {name} file {path}.")
    return reader.open_rows(path, needed, form, all_columns)


def check_columns(path: Path, needed: Sequence[str], form: TextFormat) -> list[str]:
    """Fail unless the file exists and has these columns, and return its header."""
    return open_rows(path, needed, form, all_columns=format_of(path) not in ("json", "jsonl")).names


def _as_table(rows: Rows, batch: Batch) -> pa.Table:
    with suppress(UnicodeEncodeError):
        return pa.table(list(map(as_arrow, batch.columns)), names=rows.names)
    whole = mended(batch.columns)
    rows.mended += sum(map(ne, zip(*whole, strict=True), zip(*batch.columns, strict=True)))
    batch.columns[:] = whole
    return pa.table(list(map(as_arrow, whole)), names=rows.names)


def _checked(rows: Rows, batch: Batch, needed: Sequence[str], path: Path) -> pa.Table:
    def place(row: int) -> str:
        return f"{rows.unit} {batch.lines[row]} of {path}"

    for name in needed:
        cells = batch.columns[find_column(rows.names, name, path)]
        if isinstance(cells, list) and (nested := {list, dict} & set(map(type, cells))):
            row = next(row for row, cell in enumerate(cells) if type(cell) in nested)
            raise DpsizeError(f"'{name}' is a list or an object at {place(row)}, and not text.")
    try:
        table = _as_table(rows, batch)
    except RecursionError:
        raise DpsizeError(too_deep(path)) from None
    for name in needed:
        lengths = pc.utf8_length(_as_text(table, name, path))
        if (row := pc.index(pc.greater(lengths, MAX_CHARACTERS), True).as_py()) >= 0:
            raise DpsizeError(too_long(place(row)))
    return table


def checked_tables(rows: Rows, needed: Sequence[str], path: Path) -> Iterator[tuple[Batch, pa.Table]]:
    """Each batch, and its table once the `needed` columns are known to hold text within the limit."""
    return ((batch, _checked(rows, batch, needed, path)) for batch in rows.batches)


def read_table(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool = False) -> SourceTable:
    """The `needed` columns under their names in the file, or all of its columns."""
    rows, tables, lines = open_rows(path, needed, form, all_columns), [], list[int]()
    for batch, table in checked_tables(rows, needed, path):
        tables.append(table)
        lines += batch.lines
    table = pa.concat_tables(tables or [pa.table([as_arrow([])] * len(rows.names), names=rows.names)])
    return SourceTable(table, lines, rows.unit, rows.skipped, rows.delimiter, rows.mended, rows.classes)


def _as_text(table: pa.Table, name: str, path: Path) -> pa.ChunkedArray:
    column = table.column(find_column(table.column_names, name, path))
    try:
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
            with suppress(pa.ArrowInvalid):  # whole numbers, which Arrow would write as 1.2e+13
                column = column.cast(pa.int64())
        return column.cast(pa.large_string()).fill_null("")
    except pa.ArrowException:
        raise DpsizeError(f"The column '{name}' of {path} holds {column.type} values, not text.") from None


def text_column(table: pa.Table, name: str, path: Path) -> list[str]:
    """A column as text, with missing values empty."""
    return _as_text(table, name, path).to_pylist()
