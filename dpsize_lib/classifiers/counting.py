"""Counting n-grams by one sort of numbers, with the result of scikit-learn's CountVectorizer.

No n-gram is spelt out unless it is asked for, which is most of what the library spends its time on.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class NgramCounts:
    """How often each n-gram stands in each of some sequences."""

    matrix: sparse.csr_matrix
    """It has a row for each sequence, and a column for each n-gram in alphabetical order."""
    starts: np.ndarray
    """For each n-gram, one place at which it starts among the symbols of all sequences."""
    lengths: np.ndarray
    symbols: np.ndarray
    alphabet: np.ndarray
    """What each symbol stands for."""
    separator: str

    def spell(self, columns: np.ndarray) -> list[str]:
        """Return the n-grams of these columns."""
        starts = self.starts[columns]
        lengths = self.lengths[columns]
        terms = self.alphabet[self.symbols[starts]]
        for offset in range(1, lengths.max(initial=0)):
            goes_on = lengths > offset
            terms[goes_on] += self.separator + self.alphabet[self.symbols[starts[goes_on] + offset]]
        return terms.tolist()


def _windows(symbols: np.ndarray, sizes: np.ndarray, width: int) -> np.ndarray:
    """Return windows[offset, place]: the symbol so far behind each place, or -1 beyond its sequence's end."""
    windows = np.full((width, len(symbols)), -1, symbols.dtype)
    ends = np.cumsum(sizes)
    for offset in range(min(width, len(symbols))):
        windows[offset, : len(symbols) - offset] = symbols[offset:]
        for distance in range(1, offset + 1):
            windows[offset, ends[sizes >= distance] - distance] = -1
    return windows


def _count(
    symbols: np.ndarray, sizes: np.ndarray, ngram_range: tuple[int, int], alphabet: list[str], separator: str
) -> NgramCounts:
    """Count the n-grams of sequences of these sizes. The symbols number the sorted `alphabet`.

    Once the places are sorted by what follows them, equal n-grams lie together and in alphabetical order.
    """
    shortest, longest = ngram_range
    symbols = symbols.astype(np.min_scalar_type(-1 - len(alphabet)))  # Narrow numbers sort more quickly.
    windows = _windows(symbols, sizes, longest)
    order = np.lexsort(windows[::-1])
    windows = windows[:, order]

    is_new = np.ones(windows.shape, bool)
    is_new[:, 1:] = np.logical_or.accumulate(windows[:, 1:] != windows[:, :-1])
    is_whole = windows[shortest - 1 :] >= 0
    is_new = is_new[shortest - 1 :] & is_whole
    new_places, new_lengths = np.nonzero(is_new.T)

    columns = np.zeros(is_new.shape, np.int32)
    columns[new_lengths, new_places] = np.arange(len(new_places))
    np.maximum.accumulate(columns, axis=1, out=columns)
    rows = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[order]
    cells = (np.broadcast_to(rows, columns.shape)[is_whole], columns[is_whole])
    matrix = sparse.csr_matrix((np.ones(len(cells[0]), np.float32), cells), (len(sizes), len(new_places)))
    return NgramCounts(
        matrix, order[new_places], new_lengths + shortest, symbols, np.array(alphabet, object), separator
    )


def count_word_ngrams(texts: Iterable[Sequence[str]], ngram_range: tuple[int, int]) -> NgramCounts:
    """Count the runs of words in texts that are cut into words."""
    number_of = defaultdict[str, int](count().__next__)  # a new word gets the next number
    sizes = []

    def numbers() -> Iterable[int]:
        for words in texts:
            sizes.append(len(words))
            yield from map(number_of.__getitem__, words)

    in_order_of_appearance = np.fromiter(numbers(), np.int32)
    alphabet = sorted(number_of)
    ranks = np.argsort([number_of[word] for word in alphabet]).astype(np.int32)
    return _count(ranks[in_order_of_appearance], np.array(sizes, int), ngram_range, alphabet, " ")


def count_character_ngrams(words: Iterable[str], ngram_range: tuple[int, int]) -> NgramCounts:
    """Count the runs of characters in each word, with a space before and after it."""
    padded = [f" {word} " for word in words]
    code_points = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32)
    is_used = np.bincount(code_points) > 0
    symbols = (np.cumsum(is_used) - 1)[code_points]
    alphabet = list(map(chr, np.flatnonzero(is_used)))
    return _count(symbols, np.array(list(map(len, padded)), int), ngram_range, alphabet, "")
