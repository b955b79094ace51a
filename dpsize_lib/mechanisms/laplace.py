"""Multivariate Laplace (Feyisetan et al. 2020): noise on a word's vector, then the nearest word."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow.parquet as pq
from pydantic import Field

from dpsize_lib.config import parse
from dpsize_lib.config.base import (
    Allowance,
    Count,
    Distinct,
    Positive,
    UserPath,
)
from dpsize_lib.disk.storage import read_record, vectors_of
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.settings import Budgeted, options_for
from dpsize_lib.mechanisms.vectors import read_vectors
from dpsize_lib.mechanisms.words import StopWords, UnknownWords, WordMechanism

_WORDS_AT_ONCE = 256


BUNDLED_VECTORS_PATH = Path(__file__).parents[1] / "data" / "word_vectors.parquet"


class LaplaceSettings(Budgeted):
    type: Literal["laplace"] = "laplace"
    budgets: Distinct[Positive] = Field(default=[5.0, 10.0, 20.0])
    """Epsilon per word and unit of Euclidean distance. Other vectors need other budgets."""
    vectors: UserPath | None = None
    """A GloVe or word2vec file. Unset, the bundled GloVe vectors of 50 dimensions are used."""
    words: Annotated[Count, Field(gt=1)] = 34_000
    """How many of its first words to keep."""
    stop_words: StopWords = "perturb"
    unknown_words: UnknownWords = "mask"

    allowance = Allowance(2000, 2, 10, 0.1)

    def create(self, budget: float | None, device: str) -> "Laplace":
        return Laplace(budget, **self.model_dump())

    def reads(self) -> dict[str, Path]:
        return {"vectors": self.vectors or BUNDLED_VECTORS_PATH}


def _vocabulary(path: Path | None, size: int) -> tuple[np.ndarray, np.ndarray]:
    if path is None:
        table = pq.read_table(BUNDLED_VECTORS_PATH)
        words, vectors = table["word"].to_pylist(), vectors_of(table["vector"])
        vectors = vectors * read_record(BUNDLED_VECTORS_PATH)["step"]
    elif len(found := read_vectors(path)) < 2:
        raise DpsizeError(f"{path} holds fewer than two lower-case words.")
    else:
        words, vectors = list(found), np.stack(list(found.values())[:size])
    return np.array(words[:size], dtype=object), vectors[:size].astype(np.float64)


def laplace_noise(epsilon: float, count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    """With density proportional to exp(-epsilon |z|): a uniform direction and a gamma-distributed length."""
    directions = rng.normal(size=(count, dimension))
    lengths = rng.gamma(dimension, 1 / epsilon, size=(count, 1))
    return directions * lengths / np.linalg.norm(directions, axis=1, keepdims=True)


class Laplace(WordMechanism):
    def __init__(self, epsilon: float | None, **options: Any) -> None:
        settings = parse(LaplaceSettings, options_for(epsilon, options))
        words, vectors = _vocabulary(settings.vectors, settings.words)
        super().__init__(settings, epsilon, words)
        self.vectors = vectors - vectors.mean(axis=0)
        # x.v - |v|^2 / 2 is largest for the nearest v, and one product gives it for x with a 1 appended.
        halves = -0.5 * np.square(self.vectors).sum(axis=1)
        self._search = np.vstack([self.vectors.T, halves]).astype(np.float32)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        words, dimension = self.vectors.shape
        widest = float(np.sort(np.linalg.norm(self.vectors, axis=1))[-2:].sum())
        return Guarantee(
            notion="metric",
            unit="word and unit of vector distance",
            epsilon=self.epsilon,
            delta=0.0,
            epsilon_per_document=math.inf,
            caveats=tuple(self._caveats("vocabulary")),
            parameters={"words": words, "dimension": dimension},
            epsilon_per_token=self.epsilon * widest,
        )

    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        found = np.empty_like(numbers)
        for start in range(0, len(numbers), _WORDS_AT_ONCE):
            some = self.vectors[numbers[start : start + _WORDS_AT_ONCE]]
            noisy = np.column_stack(
                [some + laplace_noise(self.epsilon, len(some), some.shape[1], rng), np.ones(len(some))]
            )
            found[start : start + len(some)] = (noisy.astype(np.float32) @ self._search).argmax(axis=1)
        return found

    def _word_distance(self, one: int, other: int) -> float:
        return float(np.linalg.norm(self.vectors[one] - self.vectors[other]))

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Around the closest two of the commonest words."""
        from scipy.spatial.distance import pdist

        common = np.flatnonzero(self._encode(self.words) >= 0)[:2000]
        closest = pdist(self.vectors[common]).argmin()
        return self._pairs_around(
            *(self.words[common[side[closest]]] for side in np.triu_indices(len(common), 1))
        )
