"""Cells of any format, and the text that each stands for."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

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


def batched(rows: Iterator[tuple[int, Sequence[Any]]]) -> Iterator[Batch]:
    lines, cells = list[int](), list[Sequence[Any]]()
    for line, row in rows:
        lines.append(line)
        cells.append(row)
        if len(lines) == BATCH_ROWS:
            yield Batch(list(map(list, zip(*cells, strict=True))), lines)
            lines, cells = [], []
    if lines:
        yield Batch(list(map(list, zip(*cells, strict=True))), lines)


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
    if isinstance(value, bool | dict | list | tuple):
        return as_json(value)
    return str(value)
