"""What a person sees of a sheet, where that is not what its cells store."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from dpsize_lib.formats.values import Row

if TYPE_CHECKING:
    from openpyxl.cell import ReadOnlyCell

# How a workbook spells the characters that XML cannot hold, and the underscore that starts such a spelling.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^]]*\]')
"""The parts of a number format that show nothing of the value: fixed text, padding, colours and locales."""
_PLACEHOLDER = re.compile(r"[0#?@ymdhs]|general")
_TEXT_SECTION = 3
_TIME = re.compile(r"\[?h+\]?(?:\W?m{1,2})?(?:\W?s+)?|m{1,2}\W?s+|am/pm|a/p")
_DATE_PARTS = {"%Y": "y", "%m": "m", "%d": "(?<!d)dd?(?!d)", "%A": "ddd"}
"""What in a format, once its time is taken out, shows the year, the month, the day and the weekday."""


def _format_sections(cell: "ReadOnlyCell") -> list[str]:
    """Return the cell's formats for positive numbers, negative ones, zero and text, as far as it has them."""
    return _LITERAL.sub("", cell.number_format).lower().split(";")


def _is_masked(value: Any, cell: "ReadOnlyCell") -> bool:
    """Tell whether the format shows nothing of the value, as ;;; does. "Yes";"Yes";"No" shows it in words."""
    sections = _format_sections(cell)
    if isinstance(value, str):
        return len(sections) > _TEXT_SECTION and not _PLACEHOLDER.search(sections[_TEXT_SECTION])
    fixed_texts = set(re.findall(r'"[^"]+"', ";".join(cell.number_format.split(";")[:_TEXT_SECTION])))
    return len(fixed_texts) < 2 and not any(map(_PLACEHOLDER.search, sections[:_TEXT_SECTION]))


def _shown_date(moment: datetime, number_format: str) -> Any:
    """Return no more of a date than its format shows. A year of birth often hides the whole birthday."""
    date_format = _TIME.sub("", number_format)
    shows_time = date_format != number_format
    parts = [code for code, pattern in _DATE_PARTS.items() if re.search(pattern, date_format)]
    if parts[:3] == ["%Y", "%m", "%d"]:
        return moment if shows_time else moment.date()
    if not parts:
        return moment.time()
    return moment.strftime("-".join(parts) + (" %H:%M:%S" if shows_time else ""))


def shown_value(cell: "ReadOnlyCell") -> Any:
    """Return a cell's value as Excel shows it: a date to its shown part, 5 for 5.0, and leading zeros."""
    value = cell.value
    if value is None:
        return None
    if cell.number_format != "General" and _is_masked(value, cell):
        return None
    if isinstance(value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value)
    if isinstance(value, datetime):
        return _shown_date(value, _format_sections(cell)[0]) if cell.number_format != "General" else value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # 7, shown as 007
        digits = len(cell.number_format)
        return f"{value:0{digits}d}"
    return value


class Area(NamedTuple):
    """A rectangle of merged cells, with columns and rows counted from 1."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class SheetView:
    """The rows that a sheet hides, and the cells that it merges."""

    hidden_rows: set[int]
    merged: list[Area]

    @classmethod
    def of(cls, sheet: Any) -> "SheetView":
        """Read both from the XML, since openpyxl tells them only of a sheet that it holds in memory."""
        from openpyxl.utils import range_boundaries
        from openpyxl.xml.functions import iterparse

        hidden_rows = set()
        merged = []
        number = 0
        with sheet._get_source() as source:
            for _, element in iterparse(source):
                tag = element.tag.rpartition("}")[2]
                if tag == "row":
                    number = int(float(element.get("r", number + 1)))
                    if element.get("hidden") in ("1", "true") or float(element.get("ht", 1)) < 1:
                        hidden_rows.add(number)
                    element.clear()
                elif tag == "mergeCell":
                    merged.append(Area(*range_boundaries(element.get("ref"))))
        return cls(hidden_rows, merged)


class MergedCells:
    """Gives each row of a merged area the area's value, in its first column. Rows must come in order."""

    def __init__(self, areas: Iterable[Area], width: int) -> None:
        self._width = width
        self._areas_by_top = defaultdict(list)
        for area in areas:
            self._areas_by_top[area.top].append(area)
        self._open_values: dict[Area, Any] = {}

    def fill(self, row: Row) -> Row:
        """Return the row as it is seen. What lies under a merged area is dropped."""
        for area in self._areas_by_top.pop(row.line, ()):
            self._open_values[area] = row.cells[area.left - 1] if area.left <= len(row.cells) else None
        if not self._open_values:
            return row
        cells = row.cells + [None] * (self._width - len(row.cells))
        for area, value in list(self._open_values.items()):
            for place in range(area.left - 1, min(area.right, len(cells))):
                cells[place] = value if place == area.left - 1 else None
            if area.bottom <= row.line:
                del self._open_values[area]
        return Row(row.line, cells)
