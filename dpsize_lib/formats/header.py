"""Finding the header among a file's first rows, and a column in the header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.formats.streams import BYTE_ORDER_MARK
from dpsize_lib.formats.values import Row, Rows, as_text

_SEARCHED_ROWS = 20


def fold_name(name: str) -> str:
    """Return a column's name without its case and stray spaces."""
    return name.strip().casefold()


def matches(header: Sequence[str], name: str) -> list[int]:
    """Return the places of the columns of this name, allowing for case and spaces if none is exact."""
    exact = [place for place, column in enumerate(header) if column == name]
    if exact:
        return exact
    folded = fold_name(name)
    return [place for place, column in enumerate(header) if fold_name(column) == folded]


def find_column(header: Sequence[str], name: str, path: Path) -> int:
    """Return the place of the one column that matches a name."""
    places = matches(header, name)
    if len(places) > 1:
        raise DpsizeError(f"{path} has {len(places)} columns named '{name}'. Rename all but one.")
    if places:
        return places[0]
    # A first row that is really data must not be quoted, so only what looks like names is listed.
    names = [column for column in header if column]
    if all(column.isidentifier() for column in names) or get_close_matches(name, header):
        advice = suggest(name, names)
    else:
        advice = "If it has no header, name its columns with 'columns'."
    if name == "label":
        advice += " If it has no label, set 'label: null', or compute one with 'vader' or 'keywords'."
    raise DpsizeError(
        f"{path} has no column '{name}'. {advice} If a table's header stands further down, set 'header_line'."
    )


def places_to_read(header: Sequence[str], needed: Sequence[str], all_columns: bool, path: Path) -> list[int]:
    """Return the places of the needed columns or of all, in the file's order. The needed ones must exist."""
    needed_places = {find_column(header, name, path) for name in needed}
    if all_columns:
        return list(range(len(header)))
    return sorted(needed_places)


def filled_width(fields: Sequence[str]) -> int:
    """Return a row's width without the empty fields that spreadsheets pad it with."""
    return max((place + 1 for place, field in enumerate(fields) if field.strip()), default=0)


def header_candidates(rows: Iterable[Row], header_line: int | None = None) -> Iterator[Row]:
    """Yield the early rows that could be the header, or only the one at `header_line`.

    A row below a filled row of its own width is data, whatever it holds.
    """
    table_widths: set[int] = set()
    for row in islice(rows, header_line or _SEARCHED_ROWS):
        width = filled_width(row.cells)
        if not width:
            continue
        if header_line:
            if row.line == header_line:
                yield row
        elif width not in table_widths and len(row.cells) not in table_widths:
            yield row
            filled_cells = sum(1 for cell in row.cells if cell.strip())
            if filled_cells >= min(2, len(row.cells)):
                table_widths.add(width)


class HeaderScore(NamedTuple):
    """How likely a row is to be the header. Scores compare field by field, and the highest wins."""

    needed_columns: int
    is_no_title: bool
    """A padded title may read like a column's name."""
    earliness: int
    width: int


def score_header(row: Row, needed: Sequence[str]) -> HeaderScore:
    is_title = filled_width(row.cells) == 1 and len(row.cells) > 1
    return HeaderScore(
        needed_columns=sum(1 for name in needed if matches(row.cells, name)),
        is_no_title=not is_title,
        earliness=-row.line,
        width=len(row.cells),
    )


def _is_blank(fields: Sequence[str], names: Sequence[str]) -> bool:
    """Tell whether a row is blank. In a file of one column, "" is an empty text and not a blank row."""
    if len(fields) == 1 and len(names) == 1:
        return False
    return not any(field.strip() for field in fields)


def _repeats_header(fields: Sequence[str], names: list[str]) -> bool:
    """Tell whether a row is the header again, as where files were joined."""
    if len(names) <= 1 or not fields:
        return False
    return [fields[0].lstrip(BYTE_ORDER_MARK), *fields[1:]] == names


def is_data(line: int, fields: Sequence[str], header: Row) -> bool:
    """Tell whether a row stands below the header, and is neither blank nor the header again."""
    if line <= header.line:
        return False
    return not _is_blank(fields, header.cells) and not _repeats_header(fields, header.cells)


def _restates(cell: str, name: str) -> bool:
    """Tell whether a cell spells out a column's name, as "Start Date" does StartDate."""
    return cell != name and name.isalpha() and re.sub(r"\W", "", cell).casefold() == name.casefold()


def _count_survey_headers(first_rows: Sequence[Row], names: Sequence[str]) -> int:
    """Count the rows that Qualtrics writes below the header: the questions, and in a CSV the import ids."""
    if len(first_rows) > 1:
        filled = [text for text in map(as_text, first_rows[1].cells) if text]
        if filled and all(text.startswith('{"ImportId":') for text in filled):
            return 2
    if first_rows:
        texts = map(as_text, first_rows[0].cells)
        if sum(map(_restates, texts, names)) >= 3:
            return 1
    return 0


def skip_survey_headers(data_rows: Iterator[Row], names: Sequence[str], rows: Rows) -> Iterator[Row]:
    """Return the data rows without a survey's further header rows, which are counted in `rows.skipped`."""
    first_rows = list(islice(data_rows, 2))
    survey_headers = _count_survey_headers(first_rows, names)
    rows.skipped += survey_headers
    return chain(first_rows[survey_headers:], data_rows)
