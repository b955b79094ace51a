"""What the mechanisms that work on word vectors share: their settings and their vocabulary."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow.parquet as pq
from pydantic import Field

from dpsize_lib.config.base import Allowance, Count, UserPath
from dpsize_lib.disk.storage import read_record, vectors_of
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.settings import Budgeted
from dpsize_lib.mechanisms.text.terms import inserted, made_up_vectors, new_words
from dpsize_lib.mechanisms.words.vectors import read_vectors
from dpsize_lib.mechanisms.words.word_by_word import StopWords, UnknownWords

BUNDLED_VECTORS_PATH = Path(__file__).parents[2] / "data" / "word_vectors.parquet"
_GRID = 4096
"""Steps from 0 to the largest coordinate."""


class VectorSettings(Budgeted):
    type: str
    vectors: UserPath | None = None
    """A GloVe or word2vec file. Unset, the bundled GloVe vectors of 50 dimensions are used."""
    words: Annotated[Count, Field(gt=1)] = 34_000
    """How many of its first words to keep."""
    stop_words: StopWords = "perturb"
    unknown_words: UnknownWords = "mask"
    extra_words: UserPath | None = None
    """A file of public terms, one a line, to add to the vocabulary. Never take them from the corpus."""

    allowance = Allowance(2000, 2, 10, 0.1)

    def reads(self) -> dict[str, Path]:
        return {"vectors": self.vectors or BUNDLED_VECTORS_PATH}

    @property
    def own_vocabulary(self) -> bool:
        return self.vectors is not None

    def vocabulary(self) -> tuple[np.ndarray, np.ndarray]:
        """The words and their vectors."""
        words, vectors = read_vocabulary(self.vectors, self.words)
        if not (new := new_words(self.extra_words, words)):
            return words, vectors
        return inserted(words, np.array(new, dtype=object)), inserted(vectors, made_up_vectors(new, vectors))


def read_vocabulary(path: Path | None, size: int) -> tuple[np.ndarray, np.ndarray]:
    if path is None:
        table = pq.read_table(BUNDLED_VECTORS_PATH)
        words, vectors = table["word"].to_pylist(), vectors_of(table["vector"])
        vectors = vectors * read_record(BUNDLED_VECTORS_PATH)["step"]
    elif len(found := read_vectors(path, size)) < 2:
        raise DpsizeError(f"{path} holds fewer than two lower-case words.")
    else:
        words, vectors = list(found), np.stack(list(found.values())[:size])
    return np.array(words[:size], dtype=object), vectors[:size].astype(np.float64)


class Grid:
    """Vectors rounded to whole numbers of a small step, so that their distances have no rounding error."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.step = float(np.abs(vectors).max()) / _GRID
        points = np.rint(vectors / self.step)
        squares, ones = np.square(points).sum(axis=1), np.ones(len(points))
        # One product of these gives |x|^2 - 2 x.y + |y|^2, in whole numbers far below 2**53.
        self._left = np.column_stack([-2 * points, squares, ones])
        self._right = np.column_stack([points, ones, squares])
        self.widest = int(np.ceil(np.sqrt(np.sort(squares)[-2:]).sum())) + 1
        """At least the steps between any two."""

    def squares_from(self, numbers: np.ndarray) -> np.ndarray:
        """A row for each, with its squared distance in steps to every vector."""
        return self._left[numbers] @ self._right.T

    def steps_from(self, numbers: np.ndarray) -> np.ndarray:
        """Those distances, rounded up. That keeps the triangle inequality."""
        squares = self.squares_from(numbers)
        return np.ceil(np.sqrt(squares, out=squares), out=squares).astype(np.intp)

    def steps(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Between the vectors of each pair."""
        parts = (slice(at, at + 10_000) for at in range(0, len(one) + 1, 10_000))
        squares = [np.einsum("ij,ij->i", self._left[one[part]], self._right[other[part]]) for part in parts]
        return np.ceil(np.sqrt(np.concatenate(squares))).astype(np.intp)


def closest_pair(vectors: np.ndarray, usable: np.ndarray) -> list[int]:
    """Among the commonest of the usable words."""
    from scipy.spatial.distance import pdist

    common = np.flatnonzero(usable)[:2000]
    if len(common) < 2:
        raise DpsizeError("Fewer than two words of the vocabulary get noise. Raise 'words'.")
    closest = pdist(vectors[common]).argmin()
    return [common[side[closest]] for side in np.triu_indices(len(common), 1)]
