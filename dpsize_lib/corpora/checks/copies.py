"""Finding the columns of a file that hold original text again: whole or as excerpts, and from any row."""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np

from dpsize_lib.limits import in_runs

COMMON_ROWS = 10
"""A value that so many rows share is common."""
_RUN, _RUN_IN_COMMON_VALUE = 20, 40
"""Shared letters and digits that make an excerpt. Texts mention categories and products, which are common."""
_QUOTE, _MENTIONS = 25, 3
"""A common value is an excerpt all the same if so many of its letters stand in fewer originals than this."""
_SHORTEST_EXCERPT = 10
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_NO_LETTER = re.compile(r"[\W_]+")
_DENSE_SCRIPT = re.compile("[\u2e80-\ud7ff]")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def _squeezed(text: str) -> str:
    """Return a text's letters and digits in lower case. One of an East Asian script counts as three."""
    if text.isascii():
        return _NO_LETTER.sub("", text.lower())
    letters = _NO_LETTER.sub("", unicodedata.normalize("NFKC", text).casefold())
    return _DENSE_SCRIPT.sub(r"\g<0>\g<0>\g<0>", letters)


def _readings(text: str) -> set[str]:
    """Return the squeezed text as it stands, and without the markup and escapes of HTML, JSON and URLs."""
    plain = html.unescape(_TAG.sub("", unquote(text)))
    plain = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "", plain)
    return {_squeezed(one) for one in {text, plain}} - {""}


def _strings(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    """Yield each text within a cell, with the keys that lead to it."""
    if isinstance(value, bytes):
        yield path, value.decode(errors="replace")
    elif isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (*path, None), str(key)
            yield from _strings(item, (*path, key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item, path)


def _cell_readings(cell: Any) -> set[str]:
    """Return the readings of a cell. The items of a list are joined, since they may be a text's pieces."""
    if isinstance(cell, str):
        return _readings(cell)
    joined = defaultdict[tuple[Any, ...], str](str)
    for path, text in _strings(cell):
        joined[path] += f" {text}"
    return {reading for text in joined.values() for reading in _readings(text)}


def _runs(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return a hash of each run of letters, and the number of the text that it stands in."""
    letters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), list(map(len, texts)))
    count = max(0, len(letters) - _RUN + 1)
    hashes = np.zeros(count, np.uint64)
    for offset in range(_RUN):
        hashes *= _MULTIPLIER
        hashes += letters[offset : offset + count]
    within_one_text = owners[:count] == owners[_RUN - 1 :]
    return hashes[within_one_text], owners[:count][within_one_text]


class _RunIndex:
    """The runs of letters in some values."""

    def __init__(self, values: Iterable[str]) -> None:
        batches = in_runs((value for value in values if len(value) >= _RUN), len)
        self._hashes = np.unique(
            np.concatenate([np.empty(0, np.uint64), *(_runs(one)[0] for one in batches)])
        )

    def __bool__(self) -> bool:
        return bool(len(self._hashes))

    def holds(self, hashes: np.ndarray) -> np.ndarray:
        """Mark the runs that stand in one of the values."""
        if not self:
            return np.zeros(len(hashes), bool)
        return self._hashes.take(self._hashes.searchsorted(hashes), mode="clip") == hashes


class KeptColumn:
    """A column that would be copied unchanged. It is given its rows first, and then all originals."""

    def __init__(self, is_label: bool = False) -> None:
        """The name of a label's class may be a phrase that someone happens to use, and is then no quote."""
        self._is_label = is_label
        self._values, self._filled_rows = Counter[str](), 0
        self._rows_with_own_text, self._own_excerpts = 0, Counter[str]()

    def add(self, cells: Iterable[Any], own_texts: Iterable[Sequence[str]]) -> None:
        """Take some cells, each with the original texts of its row."""
        for cell, texts in zip(cells, own_texts, strict=True):
            readings = [one for one in _cell_readings(cell) if len(one) >= _RUN or not one.isdigit()]
            if not readings:
                continue
            self._values.update(readings)
            self._filled_rows += 1
            own = [text for text in map(_squeezed, texts) if text and not text.isdigit()]
            if any(text in value for text in own for value in readings):
                self._rows_with_own_text += 1
            elif any(value in text for text in own for value in readings if len(value) >= _SHORTEST_EXCERPT):
                self._own_excerpts[readings[0]] += 1

    def _is_most(self, rows: int) -> bool:
        """Tell whether so many short matches are the column's rule. A few, as of "Good", are chance."""
        return rows > max(2, self._filled_rows / 2)

    def _common_excerpts(self, mentions: Counter[int]) -> int:
        """Count the common values that quote one or two originals, as the preview of a thread does."""
        common = [value for value, rows in self._values.items() if rows >= COMMON_ROWS]
        hashes, owners = _runs(common)
        is_quoted = np.array([0 < mentions[one] < _MENTIONS for one in hashes.tolist()], bool)
        return int((np.bincount(owners[is_quoted]) > _QUOTE - _RUN).sum())

    def count_originals(self, originals: Iterable[str]) -> int:
        """Return how many of these texts the column holds, whole or in part."""
        if not self._values:
            return 0
        rare = _RunIndex(value for value, rows in self._values.items() if rows < COMMON_ROWS)
        common = _RunIndex(value for value, rows in self._values.items() if rows >= COMMON_ROWS)
        excerpted, equal, mentions = 0, set[str](), Counter[int]()
        for batch in in_runs(originals, len):
            texts = [reading for text in batch for reading in _readings(text)]
            equal.update(text for text in texts if text in self._values)
            if rare or common:
                hashes, owners = _runs(texts)
                is_common = common.holds(hashes)
                runs, in_rare, in_common = (
                    np.bincount(owners, weights, len(texts))
                    for weights in (None, rare.holds(hashes), is_common)
                )
                mentions.update(hashes[is_common].tolist())
                needed = runs.clip(1, _RUN_IN_COMMON_VALUE - _RUN + 1)
                excerpted += int(((in_rare > 0) | (in_common >= needed)).sum())
        if not (excerpted or self._is_label):
            excerpted = self._common_excerpts(mentions)
        rare_excerpts = sum(
            rows for value, rows in self._own_excerpts.items() if self._values[value] < COMMON_ROWS
        )
        short = max(self._rows_with_own_text + rare_excerpts, sum(self._values[text] for text in equal))
        return excerpted or (short if self._is_most(short) else 0)
