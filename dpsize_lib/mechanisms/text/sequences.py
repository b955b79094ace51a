"""Many texts as arrays of token numbers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from dpsize_lib.mechanisms.text.tokens import (
    MASK,
    STOP_WORDS,
    has_letter_or_digit,
    select_groups,
    tokenize_all,
)

if TYPE_CHECKING:
    from scipy import sparse

_TEXTS_AT_ONCE = 10_000
_MASK_STAND_IN = "\0"
"""This takes the place of the mask during tokenizing, which would cut the mask into three tokens."""


@dataclass(frozen=True)
class Sequences:
    """The token numbers of many texts, laid end to end in one array."""

    numbers: np.ndarray
    edges: np.ndarray
    """Text i has numbers[edges[i] : edges[i + 1]]."""

    def __len__(self) -> int:
        """Return the number of texts."""
        return len(self.edges) - 1

    @property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each text."""
        return np.diff(self.edges)

    @property
    def rows(self) -> np.ndarray:
        """For each token, the row of the text that it belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def split(self) -> list[np.ndarray]:
        """Return an array of token numbers for each text."""
        if len(self) == 0:
            return []
        return np.split(self.numbers, self.edges[1:-1])

    def take(self, rows: np.ndarray) -> "Sequences":
        """Return the texts at these rows, in this order. A row may be named more than once."""
        places, edges = select_groups(self.edges, rows)
        return Sequences(self.numbers[places], edges)

    def where(self, kept: np.ndarray) -> "Sequences":
        """Return the same texts without the tokens for which `kept` is false."""
        kept_before = np.concatenate([[0], np.cumsum(kept)])
        return Sequences(self.numbers[kept], kept_before[self.edges])

    def counts(self, width: int) -> "sparse.csr_matrix":
        """Return how often each text holds each token, with a row per text and `width` columns."""
        from scipy import sparse

        ones = np.ones(len(self.numbers), np.float32)
        # The matrix gets copies, since it sorts and shortens its arrays in place.
        counts = sparse.csr_matrix((ones, self.numbers.copy(), self.edges.copy()), shape=(len(self), width))
        counts.sum_duplicates()
        return counts


def is_content(token: str) -> bool:
    """Return whether the token is neither a stop word, nor punctuation, nor the mask."""
    return token != MASK and token not in STOP_WORDS and has_letter_or_digit(token)


class Vocabulary:
    """Numbers tokens in the order in which it meets them. The mask is 0."""

    def __init__(self) -> None:
        self._number_of = defaultdict[str, int](count(1).__next__)  # a new token gets the next number
        self._number_of[MASK] = 0

    def __len__(self) -> int:
        return len(self._number_of)

    @property
    def tokens(self) -> np.ndarray:
        """Every token so far, at the place of its number."""
        return np.array(list(self._number_of), dtype=object)

    def number(self, tokens: Iterable[str]) -> np.ndarray:
        """Return the number of each token, adding those that are new."""
        return np.fromiter(map(self._number_of.__getitem__, tokens), np.int32)

    def encode(self, texts: Sequence[str]) -> Sequences:
        """Return the texts as token numbers, adding the tokens that are new."""
        numbers = [np.zeros(0, np.int32)]
        lengths = [np.zeros(1, np.int64)]  # this zero becomes the first edge
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = texts[start : start + _TEXTS_AT_ONCE]
            tokens = tokenize_all([text.replace(MASK, f" {_MASK_STAND_IN} ") for text in batch])
            distinct = [MASK if token == _MASK_STAND_IN else token for token in tokens.distinct]
            numbers.append(self.number(distinct)[tokens.numbers])
            lengths.append(np.diff(tokens.edges))
        return Sequences(np.concatenate(numbers), edges=np.concatenate(lengths).cumsum())
