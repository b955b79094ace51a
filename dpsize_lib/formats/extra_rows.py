"""The rows of a table that are no records: totals, units below the header, and notes at the foot."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import find_column
from dpsize_lib.formats.values import Row, Rows, as_text

_TOTAL = re.compile(
    r"(?:.{1,30} )?"
    r"(?:(?:sub)?totals?|sum|gesamt(?:ergebnis)?|summe|ergebnis|totaal|totale|somme)"
    r"(?: general| g\u00e9n\u00e9ral)?:?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[^\w\s]{0,2} ?\d[\d.,' ]*[^\w\s]?")
"""It allows for a sign, a currency and a percent sign."""
_FOOT_ROWS = 3
_FEWEST_RECORDS = 3
"""With fewer other rows, nothing shows which columns a record always fills."""


def _stripped(row: Row) -> list[str]:
    return [as_text(cell).strip() for cell in row.cells]


def _reads_as_total(cells: Sequence[str]) -> bool:
    """Tell whether a row has a word such as "Total", and after it one or more numbers alone."""
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and bool(_TOTAL.fullmatch(filled[0])) and all(map(_NUMBER.fullmatch, filled[1:]))


def _blank_places(cells: Sequence[str], width: int) -> set[int]:
    return {place for place in range(width) if place >= len(cells) or not cells[place]}


class ExtraRows:
    """Leaves out the totals that hold no text, and stops at a first or last row that may be no record."""

    def __init__(self, path: Path, rows: Rows, header: Sequence[str], needed: Sequence[str]) -> None:
        """`rows` counts what is left out. The first of the `needed` columns is taken to hold the text."""
        self._path = path
        self._rows = rows
        self._width = len(header)
        self._text_place = find_column(header, needed[0], path) if needed else None

    def records(self, data_rows: Iterator[Row], form: TextFormat) -> Iterator[Row]:
        """Return the rows that are records. If the user has listed the others, nothing is guessed."""
        if form.reads_every_row:
            return data_rows
        if form.skip_lines is None:
            return self._likely_records(data_rows)
        return self._without_listed(data_rows, set(form.skip_lines))

    def _without_listed(self, data_rows: Iterator[Row], skipped_lines: set[int]) -> Iterator[Row]:
        for row in data_rows:
            if row.line in skipped_lines:
                self._rows.skipped += 1
            else:
                yield row

    def _without_totals(self, data_rows: Iterator[Row]) -> Iterator[tuple[Row, set[int]]]:
        """Yield each other row with the places of its blank cells."""
        for row in data_rows:
            cells = _stripped(row)
            blanks = _blank_places(cells, self._width)
            if self._text_place in blanks and len(blanks) > 1 and _reads_as_total(cells):
                self._rows.skipped += 1
            else:
                yield row, blanks

    def _likely_records(self, data_rows: Iterator[Row]) -> Iterator[Row]:
        """Yield the records. Only after the last does it show whether a row at an edge is unlike them."""
        first: list[tuple[Row, set[int]]] = []
        foot: deque[tuple[Row, set[int]]] = deque()
        always_filled = set(range(self._width))
        inner_rows = 0
        for row, blanks in self._without_totals(data_rows):
            (foot if first else first).append((row, blanks))
            if len(foot) > _FOOT_ROWS:
                always_filled -= foot.popleft()[1]
                inner_rows += 1
            yield row
        if inner_rows >= _FEWEST_RECORDS:
            for row, blanks in [*first, *foot]:
                if self._is_sparse(blanks, always_filled):
                    raise self._doubt(row)
        if foot and _reads_as_total(_stripped(foot[-1][0])) and self._holds_label_as_text(foot[-1][0]):
            raise self._doubt(foot[-1][0])

    def _is_sparse(self, blanks: set[int], always_filled: set[int]) -> bool:
        """Tell whether a row lacks two or more of the cells that all inner rows have, and most of them."""
        missing = len(blanks & always_filled)
        return missing >= 2 and 2 * missing > len(always_filled)

    def _holds_label_as_text(self, row: Row) -> bool:
        """Tell whether the row's text is empty, or no more than a word such as "Total"."""
        if self._text_place is None:
            return False
        text = _stripped(row)[self._text_place]
        return not text or (len(text.split()) <= 2 and bool(_TOTAL.fullmatch(text)))

    def _doubt(self, row: Row) -> DpsizeError:
        return DpsizeError(
            f"{self._rows.unit.capitalize()} {row.line} of {self._path} looks like totals, units or a note, "
            f"and not like the other rows. Set 'skip_lines' to [{row.line}] to leave it out, or to [] to "
            "read every row. On the command line that is --skip-lines."
        )
