"""SanText (Yue et al. 2021) and TEM (Carvalho et al. 2023): the exponential mechanism on vector distance."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Literal

import numpy as np
from pydantic import Field

from dpsize_lib.config.base import Distinct, Positive
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.randomness.lottery import exp_below
from dpsize_lib.mechanisms.words.vector_words import Grid, VectorSettings, closest_pair
from dpsize_lib.mechanisms.words.word_by_word import KnownChances

_WORDS_AT_ONCE, _SOURCES = 32, 100
_BEYOND_RADIUS = 0.001
"""TEM's default radius holds all but this share of the chance, as in its paper."""


class SanTextSettings(VectorSettings):
    type: Literal["santext"] = "santext"
    budgets: Distinct[Positive] = Field(default=[3.0, 4.0, 6.0])
    """Epsilon per word and unit of Euclidean distance. Other vectors need other budgets."""

    replays = 2

    def create(self, budget: float | None, device: str) -> "SanText":
        return SanText(self, budget)


class TEMSettings(VectorSettings):
    type: Literal["tem"] = "tem"
    budgets: Distinct[Positive] = Field(default=[3.0, 4.0, 6.0])
    """Epsilon per word and unit of Euclidean distance. Other vectors need other budgets."""
    radius: Positive | None = None
    """All words beyond this distance are equally likely. Unset, they get 0.1% of the chance at most."""

    replays = 2

    def create(self, budget: float | None, device: str) -> "SanText":
        return SanText(self, budget)


class SanText(KnownChances):
    shard_size = 100_000
    """Large, since the cost is that of the distinct words."""

    def __init__(self, settings: SanTextSettings | TEMSettings, budget: float | None) -> None:
        words, self.vectors = settings.vocabulary()
        super().__init__(settings, budget, words)
        self.grid = Grid(self.vectors)
        self.reach = self.grid.widest
        """The steps after which a word's weight falls no further."""
        if isinstance(settings, TEMSettings):
            usual = 2 / self.epsilon * math.log((1 - _BEYOND_RADIUS) * (len(words) - 1) / _BEYOND_RADIUS)
            self.reach = min(self.reach, math.ceil((settings.radius or usual) / self.grid.step))
        self._totals = np.zeros(len(words), np.int64)

    @cached_property
    def _weights(self) -> np.ndarray:
        """By steps of distance. Each is rounded up from the last, so none falls by more than its due."""
        up, down = exp_below(min(self.epsilon * self.grid.step / 2, 100) * (1 - 1e-12)).as_integer_ratio()
        first = 2 ** (62 - len(self.words).bit_length())
        falling = accumulate(range(self.reach), lambda weight, _: -(-weight * down // up), initial=first)
        return np.fromiter(falling, np.int64)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        words, dimension = self.vectors.shape
        radius = self.reach * self.grid.step
        return Guarantee(
            notion="metric",
            unit="word and unit of vector distance",
            epsilon=self.epsilon,
            caveats=tuple(self._caveats("vocabulary")),
            parameters={"words": words, "dimension": dimension, "step": self.grid.step, "radius": radius},
            epsilon_per_token=self.epsilon * radius,
        )

    def _rows(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        """For each of these words, the weight of every word."""
        for start in range(0, len(numbers), _WORDS_AT_ONCE):
            yield from self._weights.take(self.grid.steps_from(numbers[start:][:_WORDS_AT_ONCE]), mode="clip")

    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        distinct, counts = np.unique(numbers, return_counts=True)
        groups, found = np.split(np.argsort(numbers, kind="stable"), counts.cumsum()), np.empty_like(numbers)
        for places, weights in zip(groups, self._rows(distinct), strict=False):
            cumulative = weights.cumsum()
            found[places] = cumulative.searchsorted(rng.integers(cumulative[-1], size=len(places)), "right")
        return found

    def _log_moves(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        new = np.unique(before[self._totals[before] == 0])
        self._totals[new] = [weights.sum() for weights in self._rows(new)]
        return np.log(self._weights.take(self.grid.steps(before, after), mode="clip") / self._totals[before])

    def _near(self, numbers: np.ndarray) -> np.ndarray:
        """Also the commonest words, which are behind most of the long jumps."""
        count = min(_SOURCES, len(self.words))
        groups = np.array_split(numbers, len(numbers) // _WORDS_AT_ONCE + 1)
        nearest = [self.grid.squares_from(some).argpartition(count - 1)[:, :count].copy() for some in groups]
        return np.hstack([np.vstack(nearest), np.tile(np.arange(count), (len(numbers), 1))])

    def _word_distance(self, one: int, other: int) -> float:
        return self.grid.step * min(self.reach, int(self.grid.steps(np.array([one]), np.array([other]))[0]))

    def audit_pairs(self) -> list[tuple[str, str]]:
        return self._pairs_around(*self.words[closest_pair(self.vectors, self._encode(self.words) >= 0)])
