"""Cells of any format, the batches that they are read in, and the text that each stands for."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dpsize_lib.limits import CHARACTERS_AT_ONCE, in_runs

BATCH_ROWS = 10_000


class Number(str):
    """A JSON number as it was typed, so that 1.50 and twenty-digit ids survive."""


class _Absent:
    """The value of a key that a JSON record does not have."""


ABSENT = _Absent()


class Row(NamedTuple):
    """A row of a file, with the number of the line on which it starts."""

    line: int
    cells: list[Any]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a file, held by column."""

    columns: list[Any]
    """Lists of cells, or Arrow arrays from a Parquet file."""
    lines: Sequence[int]
    """Where each row stands in the file."""


@dataclass
class Rows:
    """A file's rows, read once, batch by batch."""

    names: list[str]
    batches: Iterator[Batch]
    unit: str
    """What `Batch.lines` counts."""
    delimiter: str = ","
    skipped: int = 0
    """Blank rows, rows above the header, repeats of the header and totals, so far."""
    hidden: int = 0
    """Rows so far that are left out because a workbook hides them."""
    empty: list[Any] | None = None
    """The columns without any row, where the format gives them types."""
    mended: int = 0
    """Rows so far in which half of a surrogate pair, such as a cut emoji, was replaced."""
    classes: Sequence[str] = ()
    """The columns of numbered classes, in which -1 means that a row has none."""


def _count_characters(row: Row) -> int:
    return sum([len(cell) for cell in row.cells if isinstance(cell, str)])


def batch_rows(rows: Iterator[Row]) -> Iterator[Batch]:
    """Gather rows into batches of a bounded number of rows and characters."""
    for run in in_runs(rows, _count_characters, BATCH_ROWS):
        lines, cells_by_row = zip(*run, strict=True)
        columns = [list(column) for column in zip(*cells_by_row, strict=True)]
        yield Batch(columns, list(lines))


def rows_per_batch(rows: int, total_bytes: int) -> int:
    """Return how many rows of an Arrow table to read at once, going by their average size."""
    return min(BATCH_ROWS, 1 + CHARACTERS_AT_ONCE * rows // max(total_bytes, 1))


def mended(value: Any) -> Any:
    """Return a value with U+FFFD for each half of a surrogate pair, which only JSON can hold."""
    if type(value) is str:
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {mended(key): mended(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(mended, value))
    return value


def as_json(value: Any) -> str:
    """Return a cell as JSON, with its numbers as they were typed and without its absent keys."""
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, dict):
        pairs = (f"{as_json(str(key))}: {as_json(item)}" for key, item in value.items() if item is not ABSENT)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_json, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no NaN or infinity
        return "null" if math.isnan(value) else f'"{value}"'
    return json.dumps(value, ensure_ascii=False, default=as_text)


def as_text(value: Any) -> str:
    """Return the text that a cell stands for. That of a missing value is empty."""
    if isinstance(value, str):
        return str(value)
    if value is None or value is ABSENT:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | dict | list | tuple):
        return as_json(value)
    return str(value)
