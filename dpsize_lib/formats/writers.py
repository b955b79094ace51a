"""Writing rows batch by batch, in the format that a path's ending names."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import clear_frames
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.disk.storage import no_formula
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import COMPRESSIONS, is_compressed, named_format
from dpsize_lib.formats.values import ABSENT, Number, as_json, as_text

if TYPE_CHECKING:
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

Columns = Sequence[Any]
"""A batch of rows, as a list of cells or an Arrow array for each column."""
_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
_CELL_FORMATS = {"text": "@", "date": "yyyy-mm-dd", "moment": "yyyy-mm-dd hh:mm:ss", "time": "[h]:mm:ss"}


def output_format(path: Path) -> str:
    """Return the format that an output's ending names, and fail if it cannot be written."""
    file_format = named_format(path)
    is_only_read = path.suffix.lower() in (".zip", ".xlsm") or file_format in ("stata", "spss")
    is_packed_twice = is_compressed(path) and file_format in ("parquet", "xlsx")
    if not file_format or is_only_read or is_packed_twice:
        raise DpsizeError(
            f"The output {path} must end in .parquet, .xlsx, .csv, .tsv, .jsonl or .json. The last four may "
            f"be followed by {', '.join(COMPRESSIONS)}."
        )
    return file_format


def check_fits(path: Path, names: Sequence[str], rows: int) -> None:
    """Fail if the output's format cannot hold so many rows of these columns."""
    file_format = output_format(path)
    if file_format == "xlsx" and (rows >= _SHEET_ROWS or len(names) > _SHEET_COLUMNS):
        raise DpsizeError(f"{rows:,} rows of {len(names):,} columns do not fit an Excel sheet. Write a CSV.")
    if file_format in ("json", "jsonl") and len(set(names)) < len(names):
        raise DpsizeError("Two columns have the same name, which JSON cannot hold. Rename one.")


def _as_arrow(column: Any) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    texts = [None if value is None or value is ABSENT else as_text(value) for value in column]
    return pa.array(texts, pa.large_string())


def arrow_table(names: Sequence[str], columns: Columns) -> pa.Table:
    """Return a batch as a table. Only Parquet has column types; the cells of other formats become text."""
    return pa.table([_as_arrow(column) for column in columns], names=list(names))


def empty_table(names: Sequence[str]) -> pa.Table:
    """Return a table of text columns without any row."""
    return arrow_table(names, [[] for _ in names])


def _each_row(batches: Iterable[Columns]) -> Iterator[Sequence[Any]]:
    for columns in batches:
        lists = [column.to_pylist() if isinstance(column, pa.Array) else column for column in columns]
        yield from zip(*lists, strict=True)


def _write_parquet(path: Path, names: Sequence[str], batches: Iterable[Columns]) -> None:
    # The source's schema metadata is left behind: it could hold anything, the original texts included.
    tables = (arrow_table(names, columns) for columns in batches)
    first = next(tables, empty_table(names))
    with pq.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _is_excel_number(value: Any) -> bool:
    """Tell whether Excel can hold a value as a number. It keeps 15 digits, so longer ids go in as text."""
    return isinstance(value, int | float | Decimal) and math.isfinite(value) and abs(float(value)) < 1e15


def _time_format(value: date | time | timedelta) -> str:
    """Return the key of `_CELL_FORMATS` that shows a date or a time."""
    if not isinstance(value, date):
        return "time"
    if len(as_text(value)) == len("yyyy-mm-dd"):
        return "date"
    return "moment"


def _write_text_cell(sheet: "Worksheet", row: int, column: int, text: str, text_format: "Format") -> None:
    """Write a text. Its format keeps Excel from reading "=1+1" as a formula even when the cell is edited."""
    if len(text) > _CELL_CHARACTERS:
        raise DpsizeError(
            f"Row {row} has a text of {len(text):,} characters, and an Excel cell holds "
            f"{_CELL_CHARACTERS:,}. Write another format."
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], text_format)
    else:
        sheet.write_string(row, column, text, text_format)


def _write_cell(sheet: "Worksheet", row: int, column: int, value: Any, formats: dict[str, "Format"]) -> None:
    """Write a value with its own type where Excel keeps it exactly, and otherwise as text."""
    if isinstance(value, Number) and f"{float(value):.15g}" == value:
        value = float(value)
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _is_excel_number(value):
        sheet.write_number(row, column, value)
    elif isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None):
        sheet.write_datetime(row, column, value, formats[_time_format(value)])
    elif isinstance(value, str) or as_text(value):
        _write_text_cell(sheet, row, column, as_text(value), formats["text"])


def _write_workbook(path: Path, names: Sequence[str], batches: Iterable[Columns]) -> None:
    import xlsxwriter

    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        # Packed in memory: XlsxWriter answers a failing write with tracebacks from its destructors.
        packed = io.BytesIO()
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet()
        formats = {name: book.add_format({"num_format": code}) for name, code in _CELL_FORMATS.items()}
        for row, values in enumerate(chain([names], _each_row(batches))):
            for column, value in enumerate(values):
                _write_cell(sheet, row, column, value, formats)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            system_error = error.args[0]
            clear_frames(system_error.__traceback__)  # closes its archive while the buffer is open
            raise system_error from None
    path.write_bytes(packed.getbuffer())


def _json_records(names: Sequence[str], batches: Iterable[Columns]) -> Iterator[str]:
    for row in _each_row(batches):
        yield as_json(dict(zip(names, row, strict=True)))


def _write_json_lines(stream: IO[str], names: Sequence[str], batches: Iterable[Columns]) -> None:
    for record in _json_records(names, batches):
        stream.write(f"{record}\n")


def _write_json_list(stream: IO[str], names: Sequence[str], batches: Iterable[Columns]) -> None:
    stream.write("[")
    separator = "\n"
    for record in _json_records(names, batches):
        stream.write(separator + record)
        separator = ",\n"
    stream.write("\n]\n")


def _write_delimited(
    stream: IO[str], names: Sequence[str], batches: Iterable[Columns], delimiter: str
) -> None:
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerow(map(no_formula, names))
    for row in _each_row(batches):
        cells = [cell if type(cell) is bool else as_text(cell) for cell in row]
        writer.writerow(map(no_formula, cells))


def write_rows(
    path: Path, names: Sequence[str], batches: Iterable[Columns], delimiter: str = ",", mode: int = 0o666
) -> None:
    """Write a file whole or not at all, with the permissions `mode`. A CSV gets any delimiter but a tab."""
    file_format = output_format(path)
    with atomic_path(path) as scratch:
        scratch.touch(mode)
        if file_format == "parquet":
            _write_parquet(scratch, names, batches)
            return
        if file_format == "xlsx":
            _write_workbook(scratch, names, batches)
            return
        open_file = COMPRESSIONS.get(path.suffix.lower(), open)
        with io.TextIOWrapper(open_file(scratch, "wb"), "utf-8", newline="") as stream:
            if file_format == "jsonl":
                _write_json_lines(stream, names, batches)
            elif file_format == "json":
                _write_json_list(stream, names, batches)
            elif file_format == "tsv":
                _write_delimited(stream, names, batches, "\t")
            else:
                _write_delimited(stream, names, batches, delimiter.replace("\t", ","))
