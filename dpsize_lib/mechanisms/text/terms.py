"""A user's list of terms, and adding such terms to the vocabulary of a word-level mechanism."""

import re
from collections.abc import Iterable
from pathlib import Path
from zlib import crc32

import numpy as np

from dpsize_lib.config.files import require_file
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.text.tokens import tokenize

_RAREST = 1000
"""Terms go in before so many last words, since the end of a list holds a word more firmly than its middle."""


def read_terms(path: Path, key: str) -> list[str]:
    """One a line, or several with commas, semicolons or tabs between them."""
    from dpsize_lib.formats.streams import open_text

    require_file(path, key)
    with open_text(path, None) as stream:
        terms = [term for part in re.split("[\r\n,;\t]", stream.read()) if (term := part.strip())]
    if not terms:
        raise DpsizeError(f"The file {path}, named by {key}, is empty.")
    return terms


def new_words(path: Path | None, known: Iterable[str]) -> list[str]:
    """The words of the terms that the vocabulary lacks, in the file's order."""
    tokens = [token for term in read_terms(path, "extra_words") for token in tokenize(term)] if path else []
    listed = set(known) if tokens else set()
    return [word for word in dict.fromkeys(tokens) if word not in listed and any(map(str.isalnum, word))]


def inserted(rows: np.ndarray, new: np.ndarray) -> np.ndarray:
    place = max(len(rows) // 2, len(rows) - _RAREST)
    return np.concatenate([rows[:place], new, rows[place:]])


def made_up_vectors(words: Iterable[str], vectors: np.ndarray) -> np.ndarray:
    """Around the rarest word, and about as far from each other as a usual word is from its nearest."""
    from scipy.spatial.distance import cdist

    sample = vectors[:: 1 + len(vectors) // 100]
    usual = np.median(np.partition(cdist(sample, vectors), 1, axis=1)[:, 1])
    steps = np.array([np.random.RandomState(crc32(word.encode())).randn(vectors.shape[1]) for word in words])
    return vectors[-1] + steps * usual / np.sqrt(2) / np.linalg.norm(steps, axis=1, keepdims=True)
