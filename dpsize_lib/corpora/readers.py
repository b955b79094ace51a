"""Reading users' files, in any format. Every value stays the text it was typed as."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats import delimited, json_rows, parquet, saved, surveys, workbook
from dpsize_lib.formats.header import find_column
from dpsize_lib.formats.streams import format_of, named_format
from dpsize_lib.formats.values import Batch, Rows, mended
from dpsize_lib.formats.writers import arrow_table, empty_table
from dpsize_lib.limits import MAX_CHARACTERS, too_deep_message, too_long_message


class _Reader(NamedTuple):
    """The reader of a format."""

    module: ModuleType
    """It has `open_rows`, and in `SETTINGS` the keys of `TextFormat` that apply to it."""
    format_name: str
    """What messages call the format."""


_READERS = {
    "csv": _Reader(delimited, "text"),
    "tsv": _Reader(delimited, "text"),
    "json": _Reader(json_rows, "JSON"),
    "jsonl": _Reader(json_rows, "JSON"),
    "parquet": _Reader(parquet, "Parquet"),
    "xlsx": _Reader(workbook, "Excel"),
    "stata": _Reader(surveys, "Stata"),
    "spss": _Reader(surveys, "SPSS"),
    "saved": _Reader(saved, "Arrow"),
}


@dataclass(frozen=True)
class SourceTable:
    """The rows that were read from one file, and where each stands in it."""

    table: pa.Table
    lines: Sequence[int]
    """Each row's line in a text file, or else its number, counted from 1."""
    unit: str
    """What `lines` counts."""
    skipped_rows: int = 0
    """Blank rows, rows above the header, totals, and repeats of the header where files were joined."""
    delimiter: str = ","
    mended: int = 0
    """Rows in which half of a surrogate pair was replaced."""
    hidden_rows: int = 0
    """Rows that are left out because a workbook hides them."""
    classes: Sequence[str] = ()
    """The columns of numbered classes, in which -1 means that a row has none."""

    def place(self, row: int) -> str:
        """Say where a row stands in the file, as in "line 7"."""
        return f"{self.unit} {self.lines[row]}"


def is_parquet(path: Path) -> bool:
    return named_format(path) == "parquet"


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool = False) -> Rows:
    """Open a file for reading the `needed` columns, under their names in the file, or all of its columns."""
    if not path.exists():
        raise DpsizeError(f"The file {path} does not exist.")
    if not path.is_file() and not path.is_dir():
        raise DpsizeError(f"{path} is no file.")
    reader = _READERS[format_of(path)]
    for key in TextFormat.model_fields:
        if getattr(form, key) is not None and key not in reader.module.SETTINGS:
            raise DpsizeError(f"'{key}' does not apply to the {reader.format_name} file {path}.")
    return reader.module.open_rows(path, needed, form, all_columns)


def check_columns(path: Path, needed: Sequence[str], form: TextFormat) -> list[str]:
    """Fail unless the file exists and has these columns, and return its header."""
    # To list all keys of a JSON file would take reading all of its records.
    has_header = format_of(path) not in ("json", "jsonl")
    return open_rows(path, needed, form, all_columns=has_header).names


def _place(rows: Rows, batch: Batch, row: int, path: Path) -> str:
    """Say where a row of a batch stands in its file."""
    return f"{rows.unit} {batch.lines[row]} of {path}"


def _refuse_nested_cells(rows: Rows, batch: Batch, name: str, path: Path) -> None:
    cells = batch.columns[find_column(rows.names, name, path)]
    if not isinstance(cells, list):  # an Arrow column has one type, which `_column_as_text` checks
        return
    for row, cell in enumerate(cells):
        if isinstance(cell, (list, dict)):
            place = _place(rows, batch, row, path)
            raise DpsizeError(f"'{name}' is a list or an object at {place}, and not text.")


def _mend_batch(batch: Batch) -> int:
    """Replace the halves of surrogate pairs in a batch, and return how many rows had any."""
    mended_columns = mended(batch.columns)
    rows_before = zip(*batch.columns, strict=True)
    rows_after = zip(*mended_columns, strict=True)
    changed_rows = sum(before != after for before, after in zip(rows_before, rows_after, strict=True))
    batch.columns[:] = mended_columns
    return changed_rows


def _batch_as_table(rows: Rows, batch: Batch) -> pa.Table:
    """Return a batch as a table, after mending it if Arrow cannot hold one of its texts."""
    with suppress(UnicodeEncodeError):
        return arrow_table(rows.names, batch.columns)
    rows.mended += _mend_batch(batch)
    return arrow_table(rows.names, batch.columns)


def checked_tables(rows: Rows, needed: Sequence[str], path: Path) -> Iterator[tuple[Batch, pa.Table]]:
    """Yield each batch with its table, once the `needed` columns are known to hold text within the limit."""
    for batch in rows.batches:
        for name in needed:
            _refuse_nested_cells(rows, batch, name, path)
        try:
            table = _batch_as_table(rows, batch)
        except RecursionError:
            raise DpsizeError(too_deep_message(path)) from None
        for name in needed:
            lengths = pc.utf8_length(_column_as_text(table, name, path))
            first_long_row = pc.index(pc.greater(lengths, MAX_CHARACTERS), True).as_py()
            if first_long_row >= 0:
                raise DpsizeError(too_long_message(_place(rows, batch, first_long_row, path)))
        yield batch, table


def read_table(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool = False) -> SourceTable:
    """Read the `needed` columns, under their names in the file, or all of its columns."""
    rows = open_rows(path, needed, form, all_columns)
    tables = []
    lines: list[int] = []
    for batch, table in checked_tables(rows, needed, path):
        tables.append(table)
        lines.extend(batch.lines)
    return SourceTable(
        table=pa.concat_tables(tables) if tables else empty_table(rows.names),
        lines=lines,
        unit=rows.unit,
        skipped_rows=rows.skipped,
        delimiter=rows.delimiter,
        mended=rows.mended,
        hidden_rows=rows.hidden,
        classes=rows.classes,
    )


def _whole_where_exact(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return whole numbers as integers, since Arrow would write them as 1.2e+13.

    Those beyond the type's precision stay as they are, which shows that their last digits are lost.
    """
    exact_below = 2.0 ** (24 if numbers.type == pa.float32() else 53)
    with suppress(pa.ArrowInvalid):
        if (pc.max(pc.abs(numbers)).as_py() or 0) <= exact_below:
            return numbers.cast(pa.int64())
    return numbers


def _column_as_text(table: pa.Table, name: str, path: Path) -> pa.ChunkedArray:
    column = table.column(find_column(table.column_names, name, path))
    try:
        if pa.types.is_floating(column.type):
            column = _whole_where_exact(pc.if_else(pc.is_nan(column), None, column))
        return column.cast(pa.large_string()).fill_null("")
    except pa.ArrowException:
        raise DpsizeError(f"The column '{name}' of {path} holds {column.type} values, not text.") from None


def text_column(table: pa.Table, name: str, path: Path) -> list[str]:
    """Return a column as text, with missing values empty."""
    return _column_as_text(table, name, path).to_pylist()
