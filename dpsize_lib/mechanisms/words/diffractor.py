"""1-Diffractor (Meisenbacher et al. 2024): each word moves a geometric number of steps along a word list."""

import math
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field

from dpsize_lib.config.base import Allowance, Distinct, Positive, UserPath
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.settings import Budgeted
from dpsize_lib.mechanisms.words.geometric import log_move_chances, two_sided_geometric
from dpsize_lib.mechanisms.words.word_by_word import StopWords, UnknownWords, WordMechanismWithChances
from dpsize_lib.mechanisms.words.word_lists import BUNDLED_LISTS, BUNDLED_LISTS_PATH, WordLists

_SOURCE_DECAY = 8
"""A word's likely sources end where their chance has fallen to exp(-8) of its own."""
_MAX_SOURCE_STEPS = 40
"""At small budgets they end sooner, after so many steps."""


class DiffractorSettings(Budgeted):
    """1-Diffractor moves each word a random number of steps along a list of similar words."""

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

    allowance = Allowance(
        megabytes=2000, megabytes_per_thousand_rows=2, minutes=10, minutes_per_thousand_rows=0.02
    )

    def create(self, budget: float | None, device: str) -> "Diffractor":
        return Diffractor(self, budget)

    def reads(self) -> dict[str, Path]:
        """Return the file of the lists, unless they have yet to be built from vectors."""
        if self.lists == BUNDLED_LISTS:
            return {"lists": BUNDLED_LISTS_PATH}
        if self.lists.endswith(".parquet"):
            return {"lists": Path(self.lists)}
        return {}

    @property
    def word_lists(self) -> str | None:
        """The name or the file of the lists that it needs, unless they are the bundled ones."""
        return None if self.lists == BUNDLED_LISTS else self.lists

    @property
    def own_vocabulary(self) -> bool:
        """Whether the lists are the user's, and so need not be English."""
        return self.lists != BUNDLED_LISTS

    def with_built_inputs(self, word_lists: str | None, model: str | None) -> Self:
        """Return these settings with the lists at this path, or else with the bundled lists."""
        return self.model_copy(update={"lists": word_lists or BUNDLED_LISTS})


class Diffractor(WordMechanismWithChances):
    """Picks a list at random for each word, and moves the word along it by two-sided geometric noise."""

    def __init__(self, settings: DiffractorSettings, budget: float | None) -> None:
        self.lists = WordLists.load(settings.lists).with_extra_words(settings.extra_words)
        super().__init__(settings, budget, self.lists.words)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        list_count, word_count = self.lists.order.shape
        unchanged = math.tanh(self.epsilon / 2)
        caveat = f"A listed word comes out unchanged {unchanged:.0%} of the time."
        return Guarantee(
            notion="metric",
            unit="word and list step",
            epsilon=self.epsilon,
            epsilon_per_document=math.inf,
            caveats=(caveat, *self._common_caveats("lists")),
            parameters={"lists": list_count, "words": word_count},
            epsilon_per_token=self.epsilon * (word_count - 1),
            unchanged=unchanged,
        )

    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Move each word along a random list, stopping at the list's ends."""
        list_count, word_count = self.lists.order.shape
        chosen_lists = rng.integers(list_count, size=numbers.size)
        steps = two_sided_geometric(self.epsilon, numbers.size, word_count - 1, rng)
        positions = self.lists.position[chosen_lists, numbers] + steps
        return self.lists.order[chosen_lists, positions.clip(0, word_count - 1)]

    def _word_distance(self, first: int, second: int) -> float:
        """Return the steps between the two words in the list that has them furthest apart."""
        steps_by_list = np.abs(self.lists.position[:, first] - self.lists.position[:, second])
        return float(steps_by_list.max())

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Return pairs around the two neighbours in the first list that are closest in all lists."""
        first_list = self.lists.order[0]
        distances_to_next = np.abs(np.diff(self.lists.position[:, first_list], axis=1)).max(axis=0)
        gets_noise = self._gets_noise()[first_list]
        both_get_noise = gets_noise[:-1] & gets_noise[1:]
        position = np.where(both_get_noise, distances_to_next, np.inf).argmin()
        return self._audit_pairs_around(first_list[position], first_list[position + 1])

    def _log_chances(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the log of each move's chance, averaged over the lists."""
        list_count, word_count = self.lists.order.shape
        starts = self.lists.position[:, before]
        ends = self.lists.position[:, after]
        by_list = log_move_chances(self.epsilon, starts, ends, word_count)
        return np.logaddexp.reduce(by_list, axis=0) - math.log(list_count)

    def _likely_sources(self, numbers: np.ndarray) -> np.ndarray:
        """Return the words that stand near each word in any of the lists."""
        reach = min(math.ceil(_SOURCE_DECAY / self.epsilon), _MAX_SOURCE_STEPS)
        steps = np.arange(-reach, reach + 1)
        sources_by_list = []
        for order, position in zip(self.lists.order, self.lists.position, strict=True):
            nearby_positions = (position[numbers, None] + steps).clip(0, len(self.words) - 1)
            sources_by_list.append(order[nearby_positions])
        return np.hstack(sources_by_list)
