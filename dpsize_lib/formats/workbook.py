"""Reading Excel workbooks. A formula counts as the value that was saved with it."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.formats.header import (
    header_candidates,
    is_data,
    places_to_read,
    score_header,
    skip_survey_headers,
)
from dpsize_lib.formats.streams import seekable
from dpsize_lib.formats.values import Row, Rows, as_text, batch_rows
from dpsize_lib.limits import check_unpacked

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.cell import ReadOnlyCell
    from openpyxl.worksheet.worksheet import Worksheet

SETTINGS = ("columns", "header_line", "sheet")
# How a workbook spells the characters that XML cannot hold, and the underscore that starts such a spelling.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


@contextmanager
def _open_workbook(path: Path) -> Iterator["Workbook"]:
    import openpyxl

    source = seekable(path)
    try:
        stream = source.open("rb") if isinstance(source, Path) else source
        with stream:
            parts = zipfile.ZipFile(stream).infolist()
            check_unpacked(sum(part.file_size for part in parts), path.stat().st_size, path)
            with warnings.catch_warnings(action="ignore"):  # about styles and other things that are not read
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield book
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError):
        raise DpsizeError(f"{path} is not a readable Excel workbook. Save it as a plain .xlsx.") from None


def _shown_value(cell: "ReadOnlyCell") -> Any:
    """Return a cell's value as Excel shows it: a date without midnight, 5 for 5.0, and leading zeros."""
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # 7, shown as 007
        digits = len(cell.number_format)
        return f"{value:0{digits}d}"
    return value


def _read_sheet(sheet: "Worksheet") -> Iterator[Row]:
    """Yield all rows of a sheet, each up to its last filled cell."""
    sheet.reset_dimensions()  # the stored size is often wrong
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        values = [_shown_value(cell) for cell in cells]
        while values and values[-1] is None:
            values.pop()
        yield Row(number, values)


def _cell_texts(row: Row) -> list[str]:
    return [as_text(value) for value in row.cells]


def _find_header(sheet: "Worksheet", needed: Sequence[str], form: TextFormat) -> Row | None:
    """Return a sheet's likeliest header, or None if the sheet is empty."""
    text_rows = (Row(row.line, _cell_texts(row)) for row in _read_sheet(sheet))
    candidates = list(header_candidates(text_rows, form.header_line))
    if not candidates:
        return None
    if form.columns:
        return Row(form.header_line or 0, form.columns)
    return max(candidates, key=lambda row: score_header(row, needed))


def _choose_sheet(book: "Workbook", needed: Sequence[str], form: TextFormat, path: Path) -> tuple[str, Row]:
    """Return the title and the header of the sheet that has most of the needed columns."""
    titles = [sheet.title for sheet in book.worksheets]
    if form.sheet:
        if form.sheet not in titles:
            raise DpsizeError(f"{path} has no sheet '{form.sheet}'. {suggest(form.sheet, titles)}")
        titles = [form.sheet]
    headers = {}
    for title in titles:
        header = _find_header(book[title], needed, form)
        if header is not None:
            headers[title] = header
    if not headers:
        raise DpsizeError(f"{path} is empty.")
    column_counts = {title: score_header(header, needed).needed_columns for title, header in headers.items()}
    fitting = [title for title, count in column_counts.items() if count == len(needed)]
    if len(fitting) > 1:
        raise DpsizeError(f"The sheets {', '.join(fitting)} of {path} all fit. Set 'sheet' to one of them.")
    best = max(headers, key=lambda title: column_counts[title])
    return best, headers[best]


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    """Open a workbook for reading the needed columns of one sheet, or all of them."""
    with _open_workbook(path) as book:
        title, header = _choose_sheet(book, needed, form, path)
    names = header.cells
    places = places_to_read(names, needed, all_columns, path)

    def read_data_rows() -> Iterator[Row]:
        with _open_workbook(path) as book:
            for row in _read_sheet(book[title]):
                if is_data(row.line, _cell_texts(row), header):
                    yield row
                elif row.line != header.line:
                    rows.skipped += 1

    def read_chosen_cells() -> Iterator[Row]:
        for number, values in skip_survey_headers(read_data_rows(), names, rows):
            if all_columns and any(as_text(value).strip() for value in values[len(names) :]):
                raise DpsizeError(f"Row {number} of {path} has a value in a column with no name.")
            yield Row(number, [values[place] if place < len(values) else None for place in places])

    rows = Rows([names[place] for place in places], batch_rows(read_chosen_cells()), "row")
    return rows
