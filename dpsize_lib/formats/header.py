"""Finding the header among a file's first rows, and a column in the header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.formats.values import Rows, as_text

_SEARCHED_ROWS = 20
Record = tuple[int, list[str]]
"""The line on which a row starts, and its fields."""


def matches(header: Sequence[str], name: str) -> list[int]:
    exact = [place for place, column in enumerate(header) if column == name]
    folded = name.strip().casefold()
    return exact or [place for place, column in enumerate(header) if column.strip().casefold() == folded]


def find_column(header: Sequence[str], name: str, path: Path) -> int:
    """The place of a column, allowing for case and stray spaces where no name matches exactly."""
    found = matches(header, name)
    if len(found) > 1:
        raise DpsizeError(f"{path} has {len(found)} columns named '{name}'. Rename all but one.")
    if found:
        return found[0]
    lower = "If a table's header stands further down, set 'header_line'."
    # A first row that is really data must not be quoted, so only what looks like names is listed.
    if all(column.isidentifier() for column in header if column) or get_close_matches(name, header):
        raise DpsizeError(f"{path} has no column '{name}'. {suggest(name, filter(None, header))} {lower}")
    raise DpsizeError(
        f"{path} has no column '{name}'. If it has no header, name its columns with 'columns'. {lower}"
    )


def kept_places(header: Sequence[str], needed: Sequence[str], all_columns: bool, path: Path) -> list[int]:
    places = {find_column(header, name, path) for name in needed}
    return sorted(range(len(header)) if all_columns else places)


def named_width(fields: Sequence[str]) -> int:
    """Without the empty fields that spreadsheets pad a row with."""
    return max((place + 1 for place, field in enumerate(fields) if field.strip()), default=0)


def candidates(records: Iterable[Record], header_line: int | None = None) -> Iterator[Record]:
    """Early rows, except those below a filled row of their own width, which are data whatever they hold."""
    widths = set[int]()
    for line, fields in islice(records, header_line or _SEARCHED_ROWS):
        width = named_width(fields)
        if width and (line == header_line if header_line else widths.isdisjoint({width, len(fields)})):
            yield line, fields
            if sum(bool(field.strip()) for field in fields) >= min(2, len(fields)):
                widths.add(width)


def fit(record: Record, needed: Sequence[str]) -> tuple[int, bool, int, int]:
    """Highest for the likeliest header. A padded title may read like a column's name."""
    line, fields = record
    is_title = named_width(fields) == 1 < len(fields)
    return sum(bool(matches(fields, name)) for name in needed), not is_title, -line, len(fields)


def is_blank(fields: Sequence[str], header: Sequence[str]) -> bool:
    """In a file of one column, "" is an empty text and not a blank row."""
    return not any(field.strip() for field in fields) and not len(fields) == len(header) == 1


def repeats(fields: Sequence[str], header: list[str]) -> bool:
    """Where files were joined."""
    return len(header) > 1 and [fields[0].lstrip("\ufeff") if fields else "", *fields[1:]] == header


def _restates(cell: str, name: str) -> bool:
    """As "Start Date" does StartDate."""
    return cell != name and name.isalpha() and re.sub(r"\W", "", cell).casefold() == name.casefold()


def below_survey_headers(
    records: Iterator[tuple[int, list[Any]]], header: Sequence[str], rows: Rows
) -> Iterator[tuple[int, list[Any]]]:
    """Qualtrics writes the questions below the header, and in a CSV a row of import ids below those."""
    start = list(islice(records, 2))
    first, second = [*([as_text(cell) for cell in cells] for _, cells in start), [], []][:2]
    if any(second) and all(cell.startswith('{"ImportId":') for cell in second if cell):
        extra = 2
    else:
        extra = int(sum(map(_restates, first, header)) >= 3)
    rows.skipped += extra
    return chain(start[extra:], records)
