"""Multivariate Laplace (Feyisetan et al. 2020): noise on a word's vector, then the nearest word."""

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field

from dpsize_lib.config import parse
from dpsize_lib.config.base import Distinct, Positive
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.settings import AROUND, options_for
from dpsize_lib.mechanisms.words.vector_words import VectorSettings, closest_pair
from dpsize_lib.mechanisms.words.word_by_word import WordMechanism

_WORDS_AT_ONCE, _TRIALS = 256, 2000


class LaplaceSettings(VectorSettings):
    type: Literal["laplace"] = "laplace"
    budgets: Distinct[Positive] = Field(default=[5.0, 10.0, 20.0])
    """Epsilon per word and unit of Euclidean distance. Other vectors need other budgets."""

    def create(self, budget: float | None, device: str) -> "Laplace":
        return Laplace(budget, **self.model_dump(exclude=AROUND))


def laplace_noise(epsilon: float, count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    """With density proportional to exp(-epsilon |z|): a uniform direction and a gamma-distributed length."""
    directions = rng.normal(size=(count, dimension))
    lengths = rng.gamma(dimension, 1 / epsilon, size=(count, 1))
    return directions * lengths / np.linalg.norm(directions, axis=1, keepdims=True)


class Laplace(WordMechanism):
    def __init__(self, epsilon: float | None, **options: Any) -> None:
        settings = parse(LaplaceSettings, options_for(epsilon, options))
        words, vectors = settings.vocabulary()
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
            unchanged=self._unchanged,
        )

    @cached_property
    def _unchanged(self) -> float:
        """It has no closed form, so it is the share in trials on words drawn evenly from all words."""
        rng = np.random.default_rng(0)
        numbers = rng.integers(len(self.words), size=_TRIALS)
        return float((self._perturb(numbers, rng) == numbers).mean())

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
        return self._pairs_around(*self.words[closest_pair(self.vectors, self._encode(self.words) >= 0)])
