"""What the mechanisms that work on word vectors share: their settings and their vocabulary."""

from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pyarrow.parquet as pq
from pydantic import Field

from dpsize_lib.config.base import Allowance, Count, UserPath
from dpsize_lib.disk.storage import read_record, vectors_of
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.settings import Budgeted
from dpsize_lib.mechanisms.words.extra_words import insert_among_rare_words, make_up_vectors, read_extra_words
from dpsize_lib.mechanisms.words.vectors import read_vectors
from dpsize_lib.mechanisms.words.word_by_word import StopWords, UnknownWords

BUNDLED_VECTORS_PATH = Path(__file__).parents[2] / "data" / "word_vectors.parquet"
_PAIR_CANDIDATES = 2000
"""The closest pair is sought among so many of the commonest words."""


class WordVectors(NamedTuple):
    """A vocabulary, with the commonest word first, and a row of `vectors` for each word."""

    words: np.ndarray
    vectors: np.ndarray


class VectorSettings(Budgeted):
    """The settings of every mechanism that works on word vectors. A subclass gives `type` its name."""

    type: str
    vectors: UserPath | None = None
    """A GloVe or word2vec file. Unset, the bundled GloVe vectors of 50 dimensions are used."""
    words: Annotated[Count, Field(gt=1)] = 34_000
    """How many of its first words to keep."""
    stop_words: StopWords = "perturb"
    unknown_words: UnknownWords = "mask"
    extra_words: UserPath | None = None
    """A file of public terms, one a line, to add to the vocabulary. Never take them from the corpus."""

    allowance = Allowance(
        megabytes=2000, megabytes_per_thousand_rows=2, minutes=10, minutes_per_thousand_rows=0.1
    )

    def reads(self) -> dict[str, Path]:
        """Return the file of the vectors."""
        return {"vectors": self.vectors or BUNDLED_VECTORS_PATH}

    @property
    def own_vocabulary(self) -> bool:
        """Whether the vectors are the user's, and so need not be English."""
        return self.vectors is not None

    def read_vocabulary(self) -> WordVectors:
        """Return the words that these settings ask for, the extra words among them, and their vectors."""
        if self.vectors is None:
            words, vectors = _read_bundled_vectors()
        else:
            words, vectors = _read_user_vectors(self.vectors, self.words)
        words = words[: self.words]
        vectors = vectors[: self.words].astype(np.float64)

        extra_words = read_extra_words(self.extra_words, words)
        if extra_words:
            words = insert_among_rare_words(words, np.array(extra_words, dtype=object))
            vectors = insert_among_rare_words(vectors, make_up_vectors(extra_words, vectors))
        return WordVectors(words, vectors)


def _read_bundled_vectors() -> WordVectors:
    """Return the bundled vectors, which are stored as whole numbers of a step."""
    table = pq.read_table(BUNDLED_VECTORS_PATH)
    step = read_record(BUNDLED_VECTORS_PATH)["step"]
    words = np.array(table["word"].to_pylist(), dtype=object)
    return WordVectors(words, vectors_of(table["vector"]) * step)


def _read_user_vectors(path: Path, most: int) -> WordVectors:
    """Return up to `most` of the first lower-case words in a GloVe or word2vec file."""
    vector_of = read_vectors(path, most)
    if len(vector_of) < 2:
        raise DpsizeError(f"{path} holds fewer than two lower-case words.")
    words = np.array(list(vector_of), dtype=object)
    return WordVectors(words, np.stack(list(vector_of.values())))


def closest_pair(vectors: np.ndarray, gets_noise: np.ndarray) -> tuple[int, int]:
    """Return the numbers of the two closest words, among the commonest of those that get noise."""
    from scipy.spatial.distance import pdist

    candidates = np.flatnonzero(gets_noise)[:_PAIR_CANDIDATES]
    if len(candidates) < 2:
        raise DpsizeError("Fewer than two words of the vocabulary get noise. Raise 'words'.")
    closest = pdist(vectors[candidates]).argmin()
    firsts, seconds = np.triu_indices(len(candidates), 1)  # the pairs, in the order of `pdist`
    return candidates[firsts[closest]], candidates[seconds[closest]]
