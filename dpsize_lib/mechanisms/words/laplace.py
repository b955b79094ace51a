"""Multivariate Laplace (Feyisetan et al. 2020): noise on a word's vector, then the nearest word."""

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field

from dpsize_lib.config import parse
from dpsize_lib.config.base import Distinct, Positive
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.settings import WRAPPER_SETTINGS, options_with_budget
from dpsize_lib.mechanisms.words.vector_words import VectorSettings, closest_pair
from dpsize_lib.mechanisms.words.word_by_word import WordMechanism

_WORDS_AT_ONCE = 256
_UNCHANGED_TRIALS = 2000


class LaplaceSettings(VectorSettings):
    """Multivariate Laplace adds noise to each word's vector, and writes the nearest word."""

    type: Literal["laplace"] = "laplace"
    budgets: Distinct[Positive] = Field(default=[5.0, 10.0, 20.0])
    """Epsilon per word and unit of Euclidean distance. Other vectors need other budgets."""

    def create(self, budget: float | None, device: str) -> "Laplace":
        return Laplace(budget, **self.model_dump(exclude=WRAPPER_SETTINGS))


class Laplace(WordMechanism):
    """Adds noise to each word's vector, and writes the word that is nearest to the result."""

    def __init__(self, epsilon: float | None, **options: Any) -> None:
        """Take epsilon and options as a user's own class does. An epsilon of None turns the noise off."""
        settings = parse(LaplaceSettings, options_with_budget(epsilon, options))
        words, vectors = settings.read_vocabulary()
        super().__init__(settings, epsilon, words)
        self.vectors = vectors - vectors.mean(axis=0)
        # x.v - |v|^2 / 2 is largest for the nearest v, and one product gives it for x with a 1 appended.
        offsets = -0.5 * np.square(self.vectors).sum(axis=1)
        self._search_matrix = np.vstack([self.vectors.T, offsets]).astype(np.float32)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        word_count, dimension = self.vectors.shape
        # No two vectors are further apart than the two longest laid end to end.
        lengths = np.sort(np.linalg.norm(self.vectors, axis=1))
        max_distance = float(lengths[-2:].sum())
        return Guarantee(
            notion="metric",
            unit="word and unit of vector distance",
            epsilon=self.epsilon,
            epsilon_per_document=math.inf,
            caveats=tuple(self._common_caveats("vocabulary")),
            parameters={"words": word_count, "dimension": dimension},
            epsilon_per_token=self.epsilon * max_distance,
            unchanged=self._chance_unchanged,
        )

    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Add noise to each word's vector, and return the number of the nearest word."""
        replacements = np.empty_like(numbers)
        for start in range(0, len(numbers), _WORDS_AT_ONCE):
            batch = slice(start, start + _WORDS_AT_ONCE)
            vectors = self.vectors[numbers[batch]]
            count, dimension = vectors.shape
            noisy_vectors = vectors + laplace_noise(self.epsilon, count, dimension, rng)
            replacements[batch] = self._nearest_words(noisy_vectors)
        return replacements

    def _word_distance(self, first: int, second: int) -> float:
        """Return the Euclidean distance between the two words' vectors."""
        return float(np.linalg.norm(self.vectors[first] - self.vectors[second]))

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Return pairs around the two common words whose vectors are closest."""
        first, second = closest_pair(self.vectors, self._gets_noise())
        return self._audit_pairs_around(first, second)

    def _nearest_words(self, points: np.ndarray) -> np.ndarray:
        """Return the number of the word whose vector is nearest to each point."""
        with_ones = np.column_stack([points, np.ones(len(points))])
        closeness = with_ones.astype(np.float32) @ self._search_matrix
        return closeness.argmax(axis=1)

    @cached_property
    def _chance_unchanged(self) -> float:
        """The chance that a word comes out as it went in.

        It has no closed form, so it is the share in trials on words drawn evenly from the vocabulary.
        """
        rng = np.random.default_rng(0)
        numbers = rng.integers(len(self.words), size=_UNCHANGED_TRIALS)
        is_unchanged = self._perturb(numbers, rng) == numbers
        return float(is_unchanged.mean())


def laplace_noise(epsilon: float, count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` vectors with density proportional to exp(-epsilon |z|).

    Each has a uniform direction and a gamma-distributed length.
    """
    directions = rng.normal(size=(count, dimension))
    lengths = rng.gamma(dimension, 1 / epsilon, size=(count, 1))
    return directions * lengths / np.linalg.norm(directions, axis=1, keepdims=True)
