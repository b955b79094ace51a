"""Reading Excel workbooks. A formula counts as the value that was saved with it."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.formats.extra_rows import ExtraRows
from dpsize_lib.formats.header import (
    find_column,
    header_candidates,
    is_data,
    places_to_read,
    score_header,
    skip_survey_headers,
)
from dpsize_lib.formats.sheet_view import Area, MergedCells, SheetView, shown_value
from dpsize_lib.formats.streams import seekable
from dpsize_lib.formats.values import Row, Rows, as_text, batch_rows
from dpsize_lib.limits import check_unpacked

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet.worksheet import Worksheet

SETTINGS = ("columns", "header_line", "sheet", "hidden_rows", "skip_lines")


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


def _read_sheet(sheet: "Worksheet") -> Iterator[Row]:
    """Yield all rows of a sheet, each up to its last filled cell."""
    sheet.reset_dimensions()  # the stored size is often wrong
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        values = [shown_value(cell) for cell in cells]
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


def _advice_on_hidden_sheets(book: "Workbook", form: TextFormat) -> str:
    """Return a sentence to add to an error, if there are sheets that were not looked at."""
    if form.sheet or all(sheet.sheet_state == "visible" for sheet in book.worksheets):
        return ""
    return " A hidden sheet is read only if 'sheet' names it."


def _choose_sheet(book: "Workbook", needed: Sequence[str], form: TextFormat, path: Path) -> tuple[str, Row]:
    """Return the title and the header of the sheet that has most of the needed columns."""
    titles = [sheet.title for sheet in book.worksheets]
    if form.sheet:
        if form.sheet not in titles:
            raise DpsizeError(f"{path} has no sheet '{form.sheet}'. {suggest(form.sheet, titles)}")
        titles = [form.sheet]
    else:
        titles = [title for title in titles if book[title].sheet_state == "visible"]
    headers = {}
    for title in titles:
        header = _find_header(book[title], needed, form)
        if header is not None:
            headers[title] = header
    if not headers:
        raise DpsizeError(f"{path} is empty.{_advice_on_hidden_sheets(book, form)}")
    column_counts = {title: score_header(header, needed).needed_columns for title, header in headers.items()}
    fitting = [title for title, count in column_counts.items() if count == len(needed)]
    if len(fitting) > 1:
        raise DpsizeError(f"The sheets {', '.join(fitting)} of {path} all fit. Set 'sheet' to one of them.")
    best = max(headers, key=lambda title: column_counts[title])
    return best, headers[best]


def _refuse_merged_texts(areas: Sequence[Area], text_place: int, path: Path) -> None:
    """Stop at a text that spans rows. As several records, it would be given away several times."""
    for area in areas:
        if area.left == text_place + 1 and area.bottom > area.top:
            raise DpsizeError(
                f"One text is merged over the rows {area.top} to {area.bottom} of {path}. Give each text "
                "one row."
            )


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    """Open a workbook for reading the needed columns of one sheet, or all of them."""
    with _open_workbook(path) as book:
        title, header = _choose_sheet(book, needed, form, path)
        advice = _advice_on_hidden_sheets(book, form)
    names = header.cells
    try:
        places = places_to_read(names, needed, all_columns, path)
    except DpsizeError as error:
        raise DpsizeError(f"{error}{advice}") from None

    def read_data_rows() -> Iterator[Row]:
        with _open_workbook(path) as book:
            view = SheetView.of(book[title])
            areas = [area for area in view.merged if area.top > header.line]
            if needed and not form.reads_every_row:
                _refuse_merged_texts(areas, find_column(names, needed[0], path), path)
            merged_cells = MergedCells(areas, len(names))
            for stored in _read_sheet(book[title]):
                row = merged_cells.fill(stored)
                if not is_data(row.line, _cell_texts(stored), header):
                    rows.skipped += row.line != header.line
                elif row.line in view.hidden_rows and form.hidden_rows != "read" and not form.reads_every_row:
                    rows.hidden += 1
                else:
                    yield row

    def read_chosen_cells() -> Iterator[Row]:
        data_rows = skip_survey_headers(read_data_rows(), names, rows)
        for number, values in ExtraRows(path, rows, names, needed).records(data_rows, form):
            if all_columns and any(as_text(value).strip() for value in values[len(names) :]):
                raise DpsizeError(f"Row {number} of {path} has a value in a column with no name.")
            yield Row(number, [values[place] if place < len(values) else None for place in places])

    rows = Rows([names[place] for place in places], batch_rows(read_chosen_cells()), "row")
    return rows
