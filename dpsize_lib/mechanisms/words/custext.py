"""CusText (Chen et al. 2023): the exponential mechanism within each word's own small set of similar words."""

import math
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from dpsize_lib.config.base import Count, Distinct, Positive
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.randomness.lottery import raised
from dpsize_lib.mechanisms.words.vector_words import Grid, VectorSettings
from dpsize_lib.mechanisms.words.word_by_word import KnownChances

_HEAVIEST = 2**48


class CusTextSettings(VectorSettings):
    type: Literal["custext"] = "custext"
    budgets: Distinct[Positive] = Field(default=[1.0, 3.0, 8.0])
    """Epsilon between two words of one set."""
    set_size: Annotated[Count, Field(gt=1, le=1000)] = 20

    def create(self, budget: float | None, device: str) -> "CusText":
        return CusText(self, budget)


class CusText(KnownChances):
    def __init__(self, settings: CusTextSettings, budget: float | None) -> None:
        words, vectors = settings.vocabulary()
        self.size = settings.set_size
        if not (kept := len(words) - len(words) % self.size):  # a smaller set would hide its words less
            raise DpsizeError(f"set_size is {self.size}, but the vocabulary has only {len(words)} words.")
        super().__init__(settings, budget, words[:kept])
        self.grid = Grid(vectors[:kept])

    @cached_property
    def sets(self) -> np.ndarray:
        """A row of words for each. The commonest word that is left takes its nearest among those left."""
        taken, found = np.zeros(len(self.words), bool), []
        while not taken.all():
            squares = np.where(taken, np.inf, self.grid.squares_from(np.array([taken.argmin()]))[0])
            close = np.flatnonzero(squares <= np.partition(squares, self.size - 1)[self.size - 1])
            found.append(close[squares[close].argsort(kind="stable")[: self.size]])
            taken[found[-1]] = True
        return np.array(found)

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each word's set, and its place in it."""
        return np.divmod(self.sets.ravel().argsort(), self.size)

    @cached_property
    def _weights(self) -> np.ndarray:
        """For each word, those of its set. The score runs from 1 for itself to 0 for the furthest."""
        steps = self.grid.steps(np.arange(len(self.words)).repeat(self.size), self._near(slice(None)).ravel())
        steps = steps.reshape(-1, self.size)
        scores = 1 - steps / steps.max(axis=1, keepdims=True).clip(min=1)
        lightest = math.ceil(_HEAVIEST * math.exp(-self.epsilon / 2)) or 1
        heaviest = raised(lightest, self.epsilon / 2, _HEAVIEST)
        return (heaviest * np.exp(self.epsilon / 2 * (scores - 1))).astype(np.int64).clip(lightest, heaviest)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        shown = f"Each output word shows which set of {self.size} similar words the original is in."
        return Guarantee(
            notion="metric",
            unit="word within its set",
            epsilon=self.epsilon,
            caveats=(
                f"There is no guarantee between words of two sets. {shown}",
                *self._caveats("vocabulary"),
            ),
            parameters={"words": len(self.words), "set_size": self.size},
            epsilon_per_token=math.inf,
        )

    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        cumulative = self._weights.cumsum(axis=1)
        drawn, places = rng.integers(cumulative[numbers, -1]), np.zeros(len(numbers), np.intp)
        for ends in cumulative.T:
            places += ends[numbers] <= drawn
        return self.sets[self._places[0][numbers], places]

    def _log_moves(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        sets, places = self._places
        chances = self._weights[before, places[after]] / self._weights.sum(axis=1)[before]
        return np.where(sets[before] == sets[after], np.log(chances), -np.inf)

    def _near(self, numbers: np.ndarray | slice) -> np.ndarray:
        return self.sets[self._places[0][numbers]]

    def _word_distance(self, one: int, other: int) -> float:
        return float(one != other) if self._places[0][one] == self._places[0][other] else math.inf

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Around the two ends of the first set in which every word gets noise."""
        usable = (self._encode(self.words) >= 0)[self.sets].all(axis=1)
        return self._pairs_around(*self.words[self.sets[usable.argmax(), [0, -1]]])
