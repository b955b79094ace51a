"""Excel workbooks. A formula counts as the value that was saved with it."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.formats.header import (
    Record,
    below_survey_headers,
    candidates,
    fit,
    is_blank,
    kept_places,
    repeats,
)
from dpsize_lib.formats.streams import seekable
from dpsize_lib.formats.values import Rows, as_text, batched
from dpsize_lib.limits import check_unpacked

SETTINGS = ("columns", "header_line", "sheet")
# How a workbook spells the characters that XML cannot hold, and the underscore that starts such a spelling.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import openpyxl

    source = seekable(path)
    try:
        with source.open("rb") if isinstance(source, Path) else source as stream:
            parts = zipfile.ZipFile(stream).infolist()
            check_unpacked(sum(part.file_size for part in parts), path.stat().st_size, path)
            with warnings.catch_warnings(action="ignore"):  # about styles and other things that are not read
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield book
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError):
        raise DpsizeError(f"{path} is not a readable Excel workbook. Save it as a plain .xlsx.") from None


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # 7, shown as 007
        return f"{value:0{len(cell.number_format)}d}"
    return value


def _cells(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # the stored size is often wrong
    for number, row in enumerate(sheet.iter_rows(), start=1):
        values = list(map(_value, row))
        while values and values[-1] is None:
            values.pop()
        yield number, values


def _header(sheet: Any, needed: Sequence[str], form: TextFormat) -> Record | None:
    found = list(
        candidates(((number, list(map(as_text, row))) for number, row in _cells(sheet)), form.header_line)
    )
    if found and form.columns:
        return form.header_line or 0, form.columns
    return max(found, key=lambda record: fit(record, needed), default=None)


def _choose_sheet(book: Any, needed: Sequence[str], form: TextFormat, path: Path) -> tuple[str, Record]:
    names = [sheet.title for sheet in book.worksheets]
    if form.sheet and form.sheet not in names:
        raise DpsizeError(f"{path} has no sheet '{form.sheet}'. {suggest(form.sheet, names)}")
    headers = {name: _header(book[name], needed, form) for name in ([form.sheet] if form.sheet else names)}
    filled = [(name, header) for name, header in headers.items() if header]
    if not filled:
        raise DpsizeError(f"{path} is empty.")
    if len(fitting := [name for name, header in filled if fit(header, needed)[0] == len(needed)]) > 1:
        raise DpsizeError(f"The sheets {', '.join(fitting)} of {path} all fit. Set 'sheet' to one of them.")
    return max(filled, key=lambda one: fit(one[1], needed)[0])


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    with _workbook(path) as book:
        sheet, (header_row, header) = _choose_sheet(book, needed, form, path)
    kept = kept_places(header, needed, all_columns, path)

    def filled() -> Iterator[tuple[int, list[Any]]]:
        with _workbook(path) as book:
            for number, values in _cells(book[sheet]):
                texts = list(map(as_text, values))
                if number <= header_row or is_blank(texts, header) or repeats(texts, header):
                    rows.skipped += number != header_row
                else:
                    yield number, values

    def read() -> Iterator[tuple[int, list[Any]]]:
        for number, values in below_survey_headers(filled(), header, rows):
            if all_columns and any(as_text(value).strip() for value in values[len(header) :]):
                raise DpsizeError(f"Row {number} of {path} has a value in a column with no name.")
            yield number, [values[place] if place < len(values) else None for place in kept]

    rows = Rows([header[place] for place in kept], batched(read()), "row")
    return rows
