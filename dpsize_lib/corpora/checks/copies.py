"""Finding the columns of a file that hold original text again: whole or as excerpts, and from any row."""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from dpsize_lib.formats.encoding import ungarbled
from dpsize_lib.limits import in_runs

COMMON_ROWS = 10
"""A value that so many rows share is common."""
_RUN_LETTERS = 20
"""So many shared letters and digits in a row make an excerpt."""
_RUN_LETTERS_IF_COMMON = 40
"""A common value must share more, since texts mention categories and products, which are common."""
_QUOTE_LETTERS = 25
"""A common value is an excerpt all the same if so many of its letters stand in only a few originals."""
_MANY_MENTIONS = 3
"""What so many originals hold is no quote from one of them."""
_SHORTEST_EXCERPT = 10
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_NO_LETTER = re.compile(r"[\W_]+")
_DENSE_SCRIPT = re.compile("[\u2e80-\ud7ff]")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def _squeeze(text: str) -> str:
    """Return a text's letters and digits in lower case. One of an East Asian script counts as three."""
    if text.isascii():
        return _NO_LETTER.sub("", text.lower())
    letters = _NO_LETTER.sub("", unicodedata.normalize("NFKC", text).casefold())
    return _DENSE_SCRIPT.sub(r"\g<0>\g<0>\g<0>", letters)


def _unescape(escape: re.Match[str]) -> str:
    """Return the character of a JSON escape, or nothing if it is white space."""
    code = escape[1]
    return chr(int(code, 16)) if code else ""


def _readings(text: str) -> set[str]:
    """Return the squeezed text as it stands, and without the markup and escapes of HTML, JSON and URLs."""
    plain = html.unescape(_TAG.sub("", unquote(ungarbled(text))))
    plain = _ESCAPE.sub(_unescape, plain)
    return {_squeeze(version) for version in {text, plain}} - {""}


def _nested_texts(value: Any, keys: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    """Yield each text within a cell, after the keys that lead to it. A key counts as a text too."""
    if isinstance(value, bytes):
        yield keys, value.decode(errors="replace")
    elif isinstance(value, str):
        yield keys, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (*keys, None), str(key)
            yield from _nested_texts(item, (*keys, key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _nested_texts(item, keys)


def _cell_readings(cell: Any) -> set[str]:
    """Return the readings of a cell. The items of a list are joined, since they may be a text's pieces."""
    if isinstance(cell, str):
        return _readings(cell)
    joined: defaultdict[tuple[Any, ...], str] = defaultdict(str)
    for keys, text in _nested_texts(cell):
        joined[keys] += f" {text}"
    readings: set[str] = set()
    for text in joined.values():
        readings.update(_readings(text))
    return readings


def _is_short_number(reading: str) -> bool:
    return reading.isdigit() and len(reading) < _RUN_LETTERS


class _Runs(NamedTuple):
    """All runs of `_RUN_LETTERS` letters in some texts."""

    hashes: np.ndarray
    text_numbers: np.ndarray
    """The text that each run stands in."""


def _hash_runs(texts: Sequence[str]) -> _Runs:
    letters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    text_numbers = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in texts])
    count = max(0, len(letters) - _RUN_LETTERS + 1)
    hashes = np.zeros(count, np.uint64)
    for offset in range(_RUN_LETTERS):
        hashes *= _MULTIPLIER
        hashes += letters[offset : offset + count]
    starts_in = text_numbers[:count]
    ends_in = text_numbers[_RUN_LETTERS - 1 :]
    within_one_text = starts_in == ends_in
    return _Runs(hashes[within_one_text], starts_in[within_one_text])


class _RunIndex:
    """The runs of letters in some values, for looking up."""

    def __init__(self, values: Iterable[str]) -> None:
        long_values = (value for value in values if len(value) >= _RUN_LETTERS)
        hashes = [np.empty(0, np.uint64)]
        for batch in in_runs(long_values, len):
            hashes.append(_hash_runs(batch).hashes)
        self._hashes = np.unique(np.concatenate(hashes))

    @property
    def is_empty(self) -> bool:
        return len(self._hashes) == 0

    def holds(self, hashes: np.ndarray) -> np.ndarray:
        """Mark the runs that stand in one of the values."""
        if self.is_empty:
            return np.zeros(len(hashes), bool)
        return self._hashes.take(self._hashes.searchsorted(hashes), mode="clip") == hashes


def _count_excerpted(runs: _Runs, in_rare_value: np.ndarray, in_common_value: np.ndarray) -> int:
    """Count the texts that share one run with a rare value, or enough runs with common values."""
    all_runs = np.bincount(runs.text_numbers)
    rare_runs = np.bincount(runs.text_numbers, in_rare_value)
    common_runs = np.bincount(runs.text_numbers, in_common_value)
    # A text that is too short for that many must share all of its runs.
    enough_runs = all_runs.clip(1, _RUN_LETTERS_IF_COMMON - _RUN_LETTERS + 1)
    return int(((rare_runs > 0) | (common_runs >= enough_runs)).sum())


def _count_quoting_values(common_values: Sequence[str], mentions: Counter[int]) -> int:
    """Count the common values that quote one or two originals, as the preview of a thread does."""
    runs = _hash_runs(common_values)
    is_quoted = np.array([0 < mentions[run] < _MANY_MENTIONS for run in runs.hashes.tolist()], bool)
    quoted_runs = np.bincount(runs.text_numbers[is_quoted])
    return int((quoted_runs > _QUOTE_LETTERS - _RUN_LETTERS).sum())


def _any_stands_in(parts: Sequence[str], wholes: Sequence[str]) -> bool:
    """Tell whether one of the parts stands in one of the wholes."""
    return any(part in whole for part in parts for whole in wholes)


class KeptColumn:
    """A column that would be copied unchanged. It is given its rows first, and then all originals."""

    def __init__(self, is_label: bool = False) -> None:
        """Start empty. A label's class may be a phrase that someone happens to use, and is then no quote."""
        self._is_label = is_label
        self._rows_by_value: Counter[str] = Counter()
        self._filled_rows = 0
        self._rows_with_own_text = 0
        self._rows_by_own_excerpt: Counter[str] = Counter()

    def add(self, cells: Iterable[Any], own_texts: Iterable[Sequence[str]]) -> None:
        """Take some cells, each with the original texts of its row."""
        for cell, texts in zip(cells, own_texts, strict=True):
            readings = [reading for reading in _cell_readings(cell) if not _is_short_number(reading)]
            if not readings:
                continue
            self._rows_by_value.update(readings)
            self._filled_rows += 1
            originals = [text for text in map(_squeeze, texts) if text and not text.isdigit()]
            long_readings = [reading for reading in readings if len(reading) >= _SHORTEST_EXCERPT]
            if _any_stands_in(originals, readings):
                self._rows_with_own_text += 1
            elif _any_stands_in(long_readings, originals):
                self._rows_by_own_excerpt[readings[0]] += 1

    def _is_common(self, value: str) -> bool:
        return self._rows_by_value[value] >= COMMON_ROWS

    def _count_short_copies(self, values_equal_to_originals: set[str]) -> int:
        """Count the rows with short matches, if most have one. A few, as of "Good", are chance."""
        rows_with_own_excerpt = sum(
            rows for value, rows in self._rows_by_own_excerpt.items() if not self._is_common(value)
        )
        rows_equal_to_original = sum(self._rows_by_value[value] for value in values_equal_to_originals)
        rows = max(self._rows_with_own_text + rows_with_own_excerpt, rows_equal_to_original)
        return rows if rows > max(2, self._filled_rows / 2) else 0

    def count_originals(self, originals: Iterable[str]) -> int:
        """Return how many of these texts the column holds, whole or in part."""
        if not self._rows_by_value:
            return 0
        common_values = [value for value in self._rows_by_value if self._is_common(value)]
        common_index = _RunIndex(common_values)
        rare_index = _RunIndex(value for value in self._rows_by_value if not self._is_common(value))

        excerpted = 0
        values_equal_to_originals: set[str] = set()
        mentions: Counter[int] = Counter()  # how often the originals hold each run of a common value
        for batch in in_runs(originals, len):
            texts = [reading for text in batch for reading in _readings(text)]
            values_equal_to_originals.update(text for text in texts if text in self._rows_by_value)
            if rare_index.is_empty and common_index.is_empty:
                continue
            runs = _hash_runs(texts)
            in_common_value = common_index.holds(runs.hashes)
            mentions.update(runs.hashes[in_common_value].tolist())
            excerpted += _count_excerpted(runs, rare_index.holds(runs.hashes), in_common_value)

        if not excerpted and not self._is_label:
            excerpted = _count_quoting_values(common_values, mentions)
        if excerpted:
            return excerpted
        return self._count_short_copies(values_equal_to_originals)
