"""Finding the header among a file's first rows, and a column in the header."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from dpsize_lib.errors import DpsizeError, suggest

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
    # A first row that is really data must not be quoted, so only what looks like names is listed.
    if all(column.isidentifier() for column in header if column) or get_close_matches(name, header):
        raise DpsizeError(f"{path} has no column '{name}'. {suggest(name, filter(None, header))}")
    raise DpsizeError(f"{path} has no column '{name}'. If it has no header, name its columns with 'columns'.")


def kept_places(header: Sequence[str], needed: Sequence[str], all_columns: bool, path: Path) -> list[int]:
    places = {find_column(header, name, path) for name in needed}
    return sorted(range(len(header)) if all_columns else places)


def candidates(records: Iterable[Record]) -> Iterator[Record]:
    """Early rows, except those below a filled row of their own width, which are data whatever they hold."""
    widths = set()
    for line, fields in islice(records, _SEARCHED_ROWS):
        filled = sum(bool(field.strip()) for field in fields)
        if filled and len(fields) not in widths:
            yield line, fields
            if filled >= min(2, len(fields)) and 2 * filled > len(fields):
                widths.add(len(fields))


def fit(record: Record, needed: Sequence[str]) -> tuple[int, int, int]:
    """Highest for the likeliest header."""
    return sum(bool(matches(record[1], name)) for name in needed), -record[0], len(record[1])


def is_blank(fields: Sequence[str], header: Sequence[str]) -> bool:
    """In a file of one column, "" is an empty text and not a blank row."""
    return not any(field.strip() for field in fields) and not len(fields) == len(header) == 1


def repeats(fields: Sequence[str], header: list[str]) -> bool:
    """Where files were joined."""
    return len(header) > 1 and [fields[0].lstrip("\ufeff") if fields else "", *fields[1:]] == header
