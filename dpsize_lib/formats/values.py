"""Cells of any format, and the text that each stands for."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dpsize_lib.limits import in_runs

BATCH_ROWS = 10_000


class Number(str):
    """A JSON number as it was typed, so that 1.50 and twenty-digit ids survive."""


class _Absent:
    """A key that a JSON record does not have."""


ABSENT = _Absent()


@dataclass(frozen=True)
class Batch:
    columns: list[Any]
    """Lists of cells, or Arrow arrays from a Parquet file."""
    lines: Sequence[int]


@dataclass
class Rows:
    """A file's rows, read once, batch by batch."""

    names: list[str]
    batches: Iterator[Batch]
    unit: str
    """What `Batch.lines` counts."""
    delimiter: str = ","
    skipped: int = 0
    """Blank rows, rows above the header and repeats of the header, so far."""
    empty: list[Any] | None = None
    """The columns without any row, where the format gives them types."""
    mended: int = 0
    """Rows so far in which half of a surrogate pair, such as a cut emoji, was replaced."""
    classes: Sequence[str] = ()
    """The columns of numbered classes, in which -1 means that a row has none."""


def _characters(row: tuple[int, Sequence[Any]]) -> int:
    return sum([len(cell) for cell in row[1] if isinstance(cell, str)])


def batched(rows: Iterator[tuple[int, Sequence[Any]]]) -> Iterator[Batch]:
    for run in in_runs(rows, _characters, BATCH_ROWS):
        lines, cells = zip(*run, strict=True)
        yield Batch(list(map(list, zip(*cells, strict=True))), list(lines))


def mended(value: Any) -> Any:
    """With U+FFFD for each half of a surrogate pair, which JSON can hold and no other format."""
    if type(value) is str:
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {mended(key): mended(item) for key, item in value.items()}
    return list(map(mended, value)) if isinstance(value, list) else value


def as_json(value: Any) -> str:
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, dict):
        pairs = (f"{as_json(str(key))}: {as_json(item)}" for key, item in value.items() if item is not ABSENT)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_json, value))}]"
    if isinstance(value, float) and value - value != 0:  # JSON has no NaN or infinity
        return "null" if value != value else f'"{value}"'
    return json.dumps(value, ensure_ascii=False, default=as_text)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return str(value)
    if value is None or value is ABSENT:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | dict | list | tuple):
        return as_json(value)
    return str(value)
