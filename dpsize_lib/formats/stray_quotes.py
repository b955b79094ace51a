"""Noticing that two stray quotes have joined the rows between them into one field.

Such a file is valid CSV, so no parser objects. It shows in that each line of the field looks like a row.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.values import Row

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_SURE_SIZE = 3
"""Prose does not have so many lines with so many fields each by chance."""


class QuoteCheck:
    """Is given each row of a file that may have no quoting, and stops where that changes the rows."""

    def __init__(self, path: Path, delimiter: str) -> None:
        self._path = path
        self._delimiter = delimiter
        self._first_joined_line: int | None = None
        self._needs_quoting = False
        """Whether some row can only be read with quoting."""

    def add(self, row: Row, lines: Sequence[str]) -> None:
        """Take a row as it is read with quoting, and the lines that it stands on."""
        if len(lines) == 1:
            self._needs_quoting |= lines[0].count(self._delimiter) >= max(1, len(row.cells))
            return
        if self._delimiter == "\t" and any("\t" in field for field in row.cells):
            raise self._error(row.line)
        split_lines = [line.rstrip("\r\n").split(self._delimiter) for line in lines if line.strip()]
        if len(row.cells) == 1 or any(len(fields) != len(row.cells) for fields in split_lines):
            self._needs_quoting = True
        elif len(split_lines) > 1:
            if all(fields[-1] for fields in split_lines[:-1]):  # A letter's greeting ends in a comma too.
                self._first_joined_line = self._first_joined_line or row.line
            if self._are_surely_rows(row, split_lines):
                raise self._error(row.line)

    def _are_surely_rows(self, row: Row, split_lines: list[list[str]]) -> bool:
        """Tell whether lines of the right width are rows, even if the file has quoting elsewhere."""
        if any(f"{self._delimiter} " in field for field in row.cells):  # as in prose
            return False
        if min(len(split_lines), len(row.cells)) >= _SURE_SIZE:
            return True
        return any(all(map(_NUMBER.fullmatch, column)) for column in zip(*split_lines, strict=True))

    def finish(self) -> None:
        """Stop if the whole file can also be read without quoting, as more rows."""
        if self._first_joined_line and not self._needs_quoting:
            raise self._error(self._first_joined_line)

    def _error(self, line: int) -> DpsizeError:
        return DpsizeError(
            f"A quote at line {line} of {self._path} runs across lines that look like rows. Set 'quoted' to "
            "false if quotes are ordinary characters there, or to true if this is one field."
        )
