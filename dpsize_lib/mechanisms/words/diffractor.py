"""1-Diffractor (Meisenbacher et al. 2024): each word moves a geometric number of steps along a word list."""

import math
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field

from dpsize_lib.config.base import (
    Allowance,
    Distinct,
    Positive,
    UserPath,
)
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.settings import Budgeted
from dpsize_lib.mechanisms.words.geometric import log_moves, two_sided_geometric
from dpsize_lib.mechanisms.words.word_by_word import KnownChances, StopWords, UnknownWords
from dpsize_lib.mechanisms.words.word_lists import BUNDLED_LISTS, BUNDLED_LISTS_PATH, WordLists

_SOURCE_DECAY, _SOURCE_STEPS = 8, 40
"""A word's sources end where their chance has fallen to exp(-8) of its own, or after 40 steps."""


class DiffractorSettings(Budgeted):
    type: Literal["diffractor"] = "diffractor"
    budgets: Distinct[Positive] = Field(default=[0.5, 1.0, 3.0])
    """Epsilon per word and list step."""
    lists: str = BUNDLED_LISTS
    """'bundled', a name from `word_lists`, a file of word vectors, or a .parquet file that dpsize built."""
    stop_words: StopWords = "perturb"
    """What happens to function words; 'perturb' treats them like any other word."""
    unknown_words: UnknownWords = "mask"
    """What happens to tokens outside the lists: rare names, numbers, addresses, symbols."""
    extra_words: UserPath | None = None
    """A file of public terms, one a line, to add to the vocabulary. Never take them from the corpus."""

    allowance = Allowance(2000, 2, 10, 0.02)

    def create(self, budget: float | None, device: str) -> "Diffractor":
        return Diffractor(self, budget)

    def reads(self) -> dict[str, Path]:
        if self.lists == BUNDLED_LISTS:
            return {"lists": BUNDLED_LISTS_PATH}
        return {"lists": Path(self.lists)} if self.lists.endswith(".parquet") else {}

    @property
    def word_lists(self) -> str | None:
        return None if self.lists == BUNDLED_LISTS else self.lists

    @property
    def own_vocabulary(self) -> bool:
        return self.lists != BUNDLED_LISTS

    def given(self, word_lists: str | None, model: str | None) -> Self:
        return self.model_copy(update={"lists": word_lists or BUNDLED_LISTS})


class Diffractor(KnownChances):
    def __init__(self, settings: DiffractorSettings, budget: float | None, device: str = "cpu") -> None:
        self.lists = WordLists.load(settings.lists).with_terms(settings.extra_words)
        super().__init__(settings, budget, self.lists.words)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        unchanged = math.tanh(self.epsilon / 2)
        caveats = [f"A listed word comes out unchanged {unchanged:.0%} of the time.", *self._caveats("lists")]
        lists, words = self.lists.order.shape
        return Guarantee(
            notion="metric",
            unit="word and list step",
            epsilon=self.epsilon,
            delta=0.0,
            epsilon_per_document=math.inf,
            caveats=tuple(caveats),
            parameters={"lists": lists, "words": words},
            epsilon_per_token=self.epsilon * (words - 1),
            unchanged=unchanged,
        )

    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        lists, words = self.lists.order.shape
        chosen = rng.integers(lists, size=numbers.size)
        moved = self.lists.position[chosen, numbers] + two_sided_geometric(
            self.epsilon, numbers.size, words - 1, rng
        )
        return self.lists.order[chosen, moved.clip(0, words - 1)]

    def _word_distance(self, one: int, other: int) -> float:
        return float(np.abs(self.lists.position[:, one] - self.lists.position[:, other]).max())

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Around the two words that are closest in all lists."""
        ahead = self.lists.order[0]
        steps = np.abs(np.diff(self.lists.position[:, ahead], axis=1)).max(axis=0)
        perturbed = self._encode(self.lists.words[ahead]) >= 0
        place = np.where(perturbed[:-1] & perturbed[1:], steps, np.inf).argmin()
        return self._pairs_around(*self.lists.words[ahead[place : place + 2]])

    def _log_moves(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        position = self.lists.position
        per_list = log_moves(self.epsilon, position[:, before], position[:, after], len(self.words))
        return np.logaddexp.reduce(per_list, axis=0) - math.log(len(position))

    def _near(self, numbers: np.ndarray) -> np.ndarray:
        reach, last = min(math.ceil(_SOURCE_DECAY / self.epsilon), _SOURCE_STEPS), len(self.words) - 1
        near = [
            order[(position[numbers, None] + np.arange(-reach, reach + 1)).clip(0, last)]
            for order, position in zip(self.lists.order, self.lists.position, strict=True)
        ]
        return np.hstack(near)
