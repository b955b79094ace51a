"""SanText (Yue et al. 2021) and TEM (Carvalho et al. 2023): the exponential mechanism on vector distance.

TEM is SanText with every distance capped at a radius, so one class serves both.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from dpsize_lib.config.base import Distinct, Positive
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.randomness.lottery import exp_below
from dpsize_lib.mechanisms.words.grid import Grid
from dpsize_lib.mechanisms.words.vector_words import VectorSettings, closest_pair
from dpsize_lib.mechanisms.words.word_by_word import WordMechanismWithChances

_WORDS_AT_ONCE = 32
_SOURCE_COUNT = 100
"""A word's likely sources are so many of its nearest words, and so many of the commonest."""
_CHANCE_BEYOND_RADIUS = 0.001
"""TEM's default radius holds all but this share of the chance, as in its paper."""


class SanTextSettings(VectorSettings):
    """SanText replaces each word by any other, with a chance that falls with their vectors' distance."""

    type: Literal["santext"] = "santext"
    budgets: Distinct[Positive] = Field(default=[3.0, 4.0, 6.0])
    """Epsilon per word and unit of Euclidean distance. Other vectors need other budgets."""

    replays = 2

    def create(self, budget: float | None, device: str) -> "SanText":
        return SanText(self, budget)


class TEMSettings(VectorSettings):
    """TEM is like SanText, except that a word's chance falls no further beyond a radius."""

    type: Literal["tem"] = "tem"
    budgets: Distinct[Positive] = Field(default=[3.0, 4.0, 6.0])
    """Epsilon per word and unit of Euclidean distance. Other vectors need other budgets."""
    radius: Positive | None = None
    """All words beyond this distance are equally likely. Unset, they get 0.1% of the chance at most."""

    replays = 2

    def create(self, budget: float | None, device: str) -> "SanText":
        return SanText(self, budget)


class SanText(WordMechanismWithChances):
    """Draws a word's replacement with a chance proportional to exp(-epsilon * distance / 2)."""

    shard_size = 100_000
    """Shards are large, since the cost of one is that of its distinct words."""

    def __init__(self, settings: SanTextSettings | TEMSettings, budget: float | None) -> None:
        words, vectors = settings.read_vocabulary()
        super().__init__(settings, budget, words)
        self.vectors = vectors
        self.grid = Grid(vectors)
        self.radius_in_steps = self.grid.max_steps
        """The distance after which a word's weight falls no further."""
        if isinstance(settings, TEMSettings):
            radius = settings.radius or _default_radius(self.epsilon, len(words))
            self.radius_in_steps = min(self.grid.max_steps, math.ceil(radius / self.grid.step))
        self._total_weights = np.zeros(len(words), np.int64)
        """For each word, the sum of the weights of its replacements. It is 0 until it is first needed."""

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        word_count, dimension = self.vectors.shape
        radius = self.radius_in_steps * self.grid.step
        return Guarantee(
            notion="metric",
            unit="word and unit of vector distance",
            epsilon=self.epsilon,
            caveats=tuple(self._common_caveats("vocabulary")),
            parameters={
                "words": word_count,
                "dimension": dimension,
                "step": self.grid.step,
                "radius": radius,
            },
            epsilon_per_token=self.epsilon * radius,
        )

    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw the replacements in proportion to the weights, for all occurrences of one word at a time."""
        distinct, counts = np.unique(numbers, return_counts=True)
        places_by_word = np.argsort(numbers, kind="stable")
        replacements = np.empty_like(numbers)
        start = 0
        for count, weights in zip(counts, self._replacement_weights(distinct), strict=True):
            cumulative_weights = weights.cumsum()
            tickets = rng.integers(cumulative_weights[-1], size=count)
            places = places_by_word[start : start + count]
            replacements[places] = cumulative_weights.searchsorted(tickets, side="right")
            start += count
        return replacements

    def _word_distance(self, first: int, second: int) -> float:
        """Return the distance between the two words on the grid, capped at the radius."""
        steps = self.grid.steps_between(np.array([first]), np.array([second]))[0]
        return self.grid.step * min(self.radius_in_steps, int(steps))

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Return pairs around the two common words whose vectors are closest."""
        first, second = closest_pair(self.vectors, self._gets_noise())
        return self._audit_pairs_around(first, second)

    def _log_chances(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the log of each replacement's share of the weights of all replacements."""
        without_total = np.unique(before[self._total_weights[before] == 0])
        self._total_weights[without_total] = [row.sum() for row in self._replacement_weights(without_total)]
        weights = self._weights_at(self.grid.steps_between(before, after))
        return np.log(weights / self._total_weights[before])

    def _likely_sources(self, numbers: np.ndarray) -> np.ndarray:
        """Return each word's nearest words, and the commonest, which are behind most of the long jumps."""
        count = min(_SOURCE_COUNT, len(self.words))
        nearest = []
        for batch in np.array_split(numbers, len(numbers) // _WORDS_AT_ONCE + 1):
            nearest_first = self.grid.squared_steps_to_all(batch).argpartition(count - 1)
            nearest.append(nearest_first[:, :count].copy())  # a view would keep the whole rows in memory
        commonest = np.tile(np.arange(count), (len(numbers), 1))
        return np.hstack([np.vstack(nearest), commonest])

    def _replacement_weights(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        """Yield for each of these words the weight of every word of the vocabulary as its replacement."""
        for start in range(0, len(numbers), _WORDS_AT_ONCE):
            batch = numbers[start : start + _WORDS_AT_ONCE]
            yield from self._weights_at(self.grid.steps_to_all(batch))

    def _weights_at(self, steps: np.ndarray) -> np.ndarray:
        """Return the weight at each of these distances. All beyond the radius get the last weight."""
        return self._weight_by_steps.take(steps, mode="clip")

    @cached_property
    def _weight_by_steps(self) -> np.ndarray:
        """The whole-number weight at each distance from 0 steps to the radius.

        Each is rounded up from the one before, so that none falls by more than the guarantee allows.
        """
        # The factor just below 1 makes up for the rounding of the product.
        loss_per_step = min(self.epsilon * self.grid.step / 2, 100) * (1 - 1e-12)
        numerator, denominator = exp_below(loss_per_step).as_integer_ratio()
        weight = 2 ** (62 - len(self.words).bit_length())  # the weights of all words then add up in 64 bits
        weights = [weight]
        for _ in range(self.radius_in_steps):
            weight = (weight * denominator + numerator - 1) // numerator  # divided by the ratio, rounded up
            weights.append(weight)
        return np.array(weights, dtype=np.int64)


def _default_radius(epsilon: float, word_count: int) -> float:
    """Return the radius beyond which all words together get at most `_CHANCE_BEYOND_RADIUS`."""
    return 2 / epsilon * math.log((1 - _CHANCE_BEYOND_RADIUS) * (word_count - 1) / _CHANCE_BEYOND_RADIUS)
