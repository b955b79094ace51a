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
from dpsize_lib.mechanisms.words.grid import Grid
from dpsize_lib.mechanisms.words.vector_words import VectorSettings
from dpsize_lib.mechanisms.words.word_by_word import WordMechanismWithChances

_MAX_WEIGHT = 2**48
"""The weights of the largest set add up to a number that fits in 64 bits."""


class CusTextSettings(VectorSettings):
    """CusText replaces each word by one from its own small set of similar words."""

    type: Literal["custext"] = "custext"
    budgets: Distinct[Positive] = Field(default=[1.0, 3.0, 8.0])
    """Epsilon between two words of one set."""
    set_size: Annotated[Count, Field(gt=1, le=1000)] = 20

    def create(self, budget: float | None, device: str) -> "CusText":
        return CusText(self, budget)


class CusText(WordMechanismWithChances):
    """Parts the vocabulary into sets of equal size, and draws a word's replacement from its set."""

    def __init__(self, settings: CusTextSettings, budget: float | None) -> None:
        words, vectors = settings.read_vocabulary()
        self.set_size = settings.set_size
        # The last words are dropped if they do not fill a set, since a smaller set would hide its words less.
        word_count = len(words) - len(words) % self.set_size
        if word_count == 0:
            raise DpsizeError(f"set_size is {self.set_size}, but the vocabulary has only {len(words)} words.")
        super().__init__(settings, budget, words[:word_count])
        self.grid = Grid(vectors[:word_count])

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        caveat = (
            "There is no guarantee between words of two sets. "
            f"Each output word shows which set of {self.set_size} similar words the original is in."
        )
        return Guarantee(
            notion="metric",
            unit="word within its set",
            epsilon=self.epsilon,
            caveats=(caveat, *self._common_caveats("vocabulary")),
            parameters={"words": len(self.words), "set_size": self.set_size},
            epsilon_per_token=math.inf,
        )

    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw each word's replacement from its set, in proportion to the weights."""
        cumulative_weights = self._weights.cumsum(axis=1)
        tickets = rng.integers(cumulative_weights[numbers, -1])
        # The place that a ticket wins is the number of cumulative weights that it has reached.
        places = np.zeros(len(numbers), np.intp)
        for weights_so_far in cumulative_weights.T:
            places += weights_so_far[numbers] <= tickets
        return self._sets[self._set_of_word[numbers], places]

    def _word_distance(self, first: int, second: int) -> float:
        """Return 1 for two words of one set, and infinity for words of two sets."""
        if first == second:
            return 0.0
        if self._set_of_word[first] == self._set_of_word[second]:
            return 1.0
        return math.inf

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Return pairs around the two ends of the first set in which every word gets noise."""
        is_usable = self._gets_noise()[self._sets].all(axis=1)
        members = self._sets[is_usable.argmax()]
        return self._audit_pairs_around(members[0], members[-1])

    def _log_chances(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the log of each weight's share of its set. No word ever leaves its set."""
        weights = self._weights[before, self._place_in_set[after]]
        totals = self._weights.sum(axis=1)[before]
        in_same_set = self._set_of_word[before] == self._set_of_word[after]
        return np.where(in_same_set, np.log(weights / totals), -np.inf)

    def _likely_sources(self, numbers: np.ndarray) -> np.ndarray:
        """Return the members of each word's set."""
        return self._sets[self._set_of_word[numbers]]

    @cached_property
    def _sets(self) -> np.ndarray:
        """Each row holds the word numbers of one set.

        The commonest word that is left starts a set, and takes its nearest among the words that are left.
        """
        sets = []
        is_taken = np.zeros(len(self.words), bool)
        while not is_taken.all():
            commonest = is_taken.argmin()
            squares = self.grid.squared_steps_to_all(np.array([commonest]))[0]
            squares[is_taken] = np.inf
            members = _places_of_smallest(squares, self.set_size)
            sets.append(members)
            is_taken[members] = True
        return np.array(sets)

    @cached_property
    def _set_of_word(self) -> np.ndarray:
        """Each word's row in `_sets`."""
        return self._sets.ravel().argsort() // self.set_size

    @cached_property
    def _place_in_set(self) -> np.ndarray:
        """Each word's column in `_sets`."""
        return self._sets.ravel().argsort() % self.set_size

    @cached_property
    def _weights(self) -> np.ndarray:
        """Each word has a row, with a whole-number weight for each member of its set.

        A weight is proportional to exp(epsilon * score / 2). The score runs from 1 for the word itself to 0
        for the furthest member.
        """
        words = np.arange(len(self.words)).repeat(self.set_size)
        members = self._sets[self._set_of_word].ravel()
        steps = self.grid.steps_between(words, members).reshape(-1, self.set_size)
        furthest = steps.max(axis=1, keepdims=True).clip(min=1)
        scores = 1 - steps / furthest

        # These two differ by a factor of at most exp(epsilon / 2), so the bound holds whatever the rounding.
        lightest = max(1, math.ceil(_MAX_WEIGHT * math.exp(-self.epsilon / 2)))
        heaviest = raised(lightest, self.epsilon / 2, _MAX_WEIGHT)
        weights = heaviest * np.exp(self.epsilon / 2 * (scores - 1))
        return weights.astype(np.int64).clip(lightest, heaviest)


def _places_of_smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the places of the `count` smallest values, smallest first. Of equal ones, the earlier wins."""
    threshold = np.partition(values, count - 1)[count - 1]
    candidates = np.flatnonzero(values <= threshold)
    order = values[candidates].argsort(kind="stable")
    return candidates[order[:count]]
