"""Many texts as arrays of token numbers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from dpsize_lib.mechanisms.text.tokens import MASK, STOP_WORDS, tokenize_all

if TYPE_CHECKING:
    from scipy import sparse

_TEXTS_AT_ONCE = 10_000
_STAND_IN = "\0"
"""For the mask, which would otherwise be cut into three tokens."""


@dataclass(frozen=True)
class Sequences:
    numbers: np.ndarray
    edges: np.ndarray
    """Text i has numbers[edges[i] : edges[i + 1]]."""

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.edges)

    @property
    def rows(self) -> np.ndarray:
        """The text of each token."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def split(self) -> list[np.ndarray]:
        return np.split(self.numbers, self.edges[1:-1])[: len(self)]

    def take(self, rows: np.ndarray) -> "Sequences":
        lengths = self.lengths[rows]
        edges = np.concatenate([[0], np.cumsum(lengths)])
        places = np.repeat(self.edges[rows] - edges[:-1], lengths) + np.arange(edges[-1])
        return Sequences(self.numbers[places], edges)

    def where(self, kept: np.ndarray) -> "Sequences":
        """Without the tokens for which `kept` is false."""
        return Sequences(self.numbers[kept], np.concatenate([[0], np.cumsum(kept)])[self.edges])

    def counts(self, width: int) -> "sparse.csr_matrix":
        """A row per text and a column per token."""
        from scipy import sparse

        entries = np.ones(len(self.numbers), np.float32), self.numbers.copy(), self.edges.copy()
        counts = sparse.csr_matrix(entries, shape=(len(self), width))
        counts.sum_duplicates()
        return counts


def is_content(token: str) -> bool:
    """Neither a stop word, nor punctuation, nor the mask."""
    return token != MASK and token not in STOP_WORDS and any(map(str.isalnum, token))


class Vocabulary:
    """Numbers tokens as it meets them. The mask is 0."""

    def __init__(self) -> None:
        self._numbers = defaultdict[str, int](count(1).__next__, {MASK: 0})

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def tokens(self) -> np.ndarray:
        return np.array(list(self._numbers), dtype=object)

    def number(self, tokens: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self._numbers.__getitem__, tokens), np.int32)

    def encode(self, texts: Sequence[str]) -> Sequences:
        numbers, lengths = [np.zeros(0, np.int32)], [np.zeros(1, np.int64)]
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = [text.replace(MASK, f" {_STAND_IN} ") for text in texts[start : start + _TEXTS_AT_ONCE]]
            distinct, found, edges = tokenize_all(some)
            numbers.append(self.number(MASK if one == _STAND_IN else one for one in distinct)[found])
            lengths.append(np.diff(edges))
        return Sequences(np.concatenate(numbers), np.concatenate(lengths).cumsum())
