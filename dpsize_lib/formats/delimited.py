"""CSV and TSV. The standard csv module parses them: it reports lines, and its errors quote no content."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.extra_rows import ExtraRows
from dpsize_lib.formats.header import (
    filled_width,
    header_candidates,
    is_data,
    places_to_read,
    score_header,
    skip_survey_headers,
)
from dpsize_lib.formats.stray_quotes import QuoteCheck
from dpsize_lib.formats.streams import open_text, read_lines
from dpsize_lib.formats.values import Row, Rows, batch_rows
from dpsize_lib.limits import MAX_CHARACTERS, too_long_message

SETTINGS = ("encoding", "delimiter", "quoted", "escape", "columns", "header_line", "skip_lines")
csv.field_size_limit(MAX_CHARACTERS)


class _Layout(NamedTuple):
    """How a file is laid out. The header's line is 0 if the file has none."""

    delimiter: str
    header: Row


class _Lines:
    """The lines of a file. Those of the present row are kept, to judge its quotes by."""

    def __init__(self, stream: IO[str], path: Path) -> None:
        self._lines = read_lines(stream, path)
        self.of_row: list[str] = []

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            self.of_row.append(line)
            yield line


def _explain_error(
    error: csv.Error, path: Path, form: TextFormat, row_line: int, error_line: int, error_text: str
) -> str:
    """Return a message for the parser's error in the row that starts at `row_line`."""
    if "field limit" in str(error):
        message = too_long_message(f"line {row_line} of {path}")
        if error_line > row_line:
            message += " Or it has an unclosed quote."
        return message
    if '\\"' in error_text and not form.escape:
        return (
            f"Line {error_line} of {path} has a backslash before a quote, as some databases "
            "write it. Set 'escape: backslash', which on the command line is --escape backslash."
        )
    return (
        f"The row at line {row_line} of {path} has a stray or unclosed quote ({error}). Double the "
        "quotes inside quoted fields, or set 'quoted' to false if the file has no quoting."
    )


def _parse(
    path: Path, form: TextFormat, delimiter: str, strict: bool = True, skip_spaces: bool = False
) -> Iterator[Row]:
    """Yield all rows of a file. Unless `strict`, the delimiter is on trial and an error only ends them."""
    is_quoting_in_doubt = strict and form.quoted is None and not form.reads_every_row
    quote_check = QuoteCheck(path, delimiter) if is_quoting_in_doubt else None
    with open_text(path, form.encoding, whole=strict) as stream:
        lines = _Lines(stream, path)
        reader = csv.reader(
            lines,
            delimiter=delimiter,
            strict=strict,
            skipinitialspace=skip_spaces,
            escapechar="\\" if form.escape else None,
            quoting=csv.QUOTE_NONE if form.quoted is False else csv.QUOTE_MINIMAL,
        )
        line = 1
        try:
            for fields in reader:
                if quote_check:
                    quote_check.add(Row(line, fields), lines.of_row)
                lines.of_row.clear()
                yield Row(line, fields)
                line = reader.line_num + 1
            if quote_check:
                quote_check.finish()
        except csv.Error as error:
            if strict:
                message = _explain_error(error, path, form, line, reader.line_num, lines.of_row[-1])
                raise DpsizeError(message) from None


def _find_layout(path: Path, needed: Sequence[str], form: TextFormat) -> _Layout:
    """Return the delimiter and the header that reveal the needed columns best."""
    # On a tie the first wins, so a one-column .tsv keeps its commas.
    usual_delimiters = "\t,;|" if ".tsv" in path.name.lower() else ",\t;|"
    layouts = []
    for delimiter in form.delimiter or usual_delimiters:
        for row in header_candidates(_parse(path, form, delimiter, strict=False), form.header_line):
            layouts.append(_Layout(delimiter, row))
    if not layouts:
        next(_parse(path, form, usual_delimiters[0]), None)  # says so if the first field is too long
        raise DpsizeError(f"{path} is empty.")
    if form.columns:
        width = len(form.columns)
        # The earliest row of the right width tells the delimiter.
        best = min(layouts, key=lambda layout: (len(layout.header.cells) != width, layout.header.line))
        return _Layout(best.delimiter, Row(form.header_line or 0, form.columns))
    return max(layouts, key=lambda layout: score_header(layout.header, needed))


def _check_widths(data_rows: Iterator[Row], layout: _Layout, all_columns: bool, path: Path) -> Iterator[Row]:
    """Pass the rows on, and fail at one whose fields do not line up with the header."""
    width = len(layout.header.cells)
    # A line that ends in a delimiter adds a column with no name, which other lines need not have.
    named_width = filled_width(layout.header.cells)
    first_overflowing_line = None
    some_row_fits = False
    for row in data_rows:
        line, fields = row
        if len(fields) < named_width or any(fields[width:]):
            raise DpsizeError(
                f"Line {line} of {path} has {len(fields)} fields where there are {width} columns. "
                f"A text that holds {layout.delimiter!r} or a line break must be in double quotes."
            )
        if len(fields) == named_width or filled_width(fields) <= named_width:
            some_row_fits = True
        elif first_overflowing_line is None:
            first_overflowing_line = line
        # If only some rows fill a column with no name, it holds the rest of a text with a bare delimiter.
        if first_overflowing_line is not None and (all_columns or some_row_fits):
            raise DpsizeError(
                f"Line {first_overflowing_line} of {path} has a value in a column with no name. Name the "
                f"column, or put a text that holds {layout.delimiter!r} in double quotes."
            )
        yield row


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    """Open a delimited file for reading the needed columns, or all of them."""
    layout = _find_layout(path, needed, form)
    names = layout.header.cells
    places = places_to_read(names, needed, all_columns, path)
    # Where the header has a space after each delimiter, such spaces are layout and not text.
    skip_spaces = len(names) > 1 and all(name.startswith(" ") for name in names[1:])

    def read_data_rows() -> Iterator[Row]:
        for row in _parse(path, form, layout.delimiter, skip_spaces=skip_spaces):
            if is_data(row.line, row.cells, layout.header):
                yield row
            elif row.line != layout.header.line:
                rows.skipped += 1

    def read_chosen_cells() -> Iterator[Row]:
        data_rows = skip_survey_headers(read_data_rows(), names, rows)
        data_rows = ExtraRows(path, rows, names, needed).records(data_rows, form)
        for line, fields in _check_widths(data_rows, layout, all_columns, path):
            yield Row(line, [fields[place] if place < len(fields) else "" for place in places])

    rows = Rows([names[place] for place in places], batch_rows(read_chosen_cells()), "line", layout.delimiter)
    return rows
