"""Finding the other columns of a file that hold a row's text again, as chat exports do."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

_TELLING_CHARACTERS = 20
"""A shorter text, such as "Good", may stand in another column by chance."""


def _gather(value: Any, path: tuple[Any, ...], found: dict[tuple[Any, ...], list[str]]) -> None:
    if isinstance(value, str):
        found[path].append(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            _gather(item, (*path, key), found)
    elif isinstance(value, list | tuple):
        for item in value:
            _gather(item, path, found)


def _holds(cell: Any, text: str) -> bool:
    """Also if a list has it in pieces, whatever the case and spacing."""
    if isinstance(cell, str) and cell.isascii() and len(cell) < len(text):
        return False
    found = defaultdict[tuple[Any, ...], list[str]](list)
    _gather(cell, (), found)
    return any(text in _squeezed("".join(pieces)) for pieces in found.values())


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())


class Copies:
    def __init__(self) -> None:
        self._rows, self._any, self._telling = 0, Counter[str](), Counter[str]()

    def add(self, texts: Sequence[str], others: Sequence[tuple[str, Any]]) -> None:
        """`others` are the names and cells of the other columns."""
        plain = list(map(_squeezed, texts))
        self._rows += sum(map(bool, plain))
        for name, column in others:
            cells = column.to_pylist() if isinstance(column, pa.Array) else column
            held = [text for text, cell in zip(plain, cells, strict=True) if text and _holds(cell, text)]
            self._any[name] += sum(not text.isdigit() for text in held)  # not a row number
            self._telling[name] += sum(len(text) >= _TELLING_CHARACTERS for text in held)

    def columns(self) -> Mapping[str, int]:
        """Those that hold a telling text, or most of many short ones, with their number of rows."""
        often = max(10, self._rows / 2)
        return {name: rows for name, rows in self._any.items() if self._telling[name] or rows > often}
