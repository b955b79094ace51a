"""Adding a user's public terms to the vocabulary of a word-level mechanism."""

from collections.abc import Iterable
from pathlib import Path
from zlib import crc32

import numpy as np

from dpsize_lib.mechanisms.text.terms import read_terms
from dpsize_lib.mechanisms.text.tokens import has_letter_or_digit, tokenize

_WORDS_AFTER_EXTRA = 1000
"""Terms go in before so many last words, since the end of a list holds a word more firmly than its middle."""


def read_extra_words(path: Path | None, vocabulary: Iterable[str]) -> list[str]:
    """Return the words of the file's terms that the vocabulary lacks, once each and in the file's order."""
    if path is None:
        return []
    seen = set(vocabulary)
    extra_words = []
    for term in read_terms(path, "extra_words"):
        for token in tokenize(term):
            if token not in seen and has_letter_or_digit(token):
                extra_words.append(token)
                seen.add(token)
    return extra_words


def insert_among_rare_words(rows: np.ndarray, extra_rows: np.ndarray) -> np.ndarray:
    """Return `rows`, which has one row for each word, with the extra rows in one block near its end."""
    place = max(len(rows) // 2, len(rows) - _WORDS_AFTER_EXTRA)
    return np.concatenate([rows[:place], extra_rows, rows[place:]])


def make_up_vectors(words: Iterable[str], vectors: np.ndarray) -> np.ndarray:
    """Return vectors for words that have none.

    They lie around the rarest word, about as far from each other as a usual word is from its nearest.
    """
    from scipy.spatial.distance import cdist

    sample = vectors[:: 1 + len(vectors) // 100]
    distances_to_nearest = np.partition(cdist(sample, vectors), 1, axis=1)[
        :, 1
    ]  # column 0 is the word itself
    usual_distance = np.median(distances_to_nearest)
    directions = np.array([_direction_of(word, vectors.shape[1]) for word in words])
    # Random directions are nearly at right angles, so two offsets of length r end r * sqrt(2) apart.
    offsets = directions * usual_distance / np.sqrt(2) / np.linalg.norm(directions, axis=1, keepdims=True)
    return vectors[-1] + offsets


def _direction_of(word: str, dimension: int) -> np.ndarray:
    """Return a random vector that depends on the word alone, and so is the same in every run."""
    return np.random.RandomState(crc32(word.encode())).randn(dimension)
