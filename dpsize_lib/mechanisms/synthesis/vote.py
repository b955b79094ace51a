"""Voting, which is one round of Private Evolution (Lin et al. 2023; Xie et al. 2024)."""

from functools import cached_property, partial
from typing import Literal

import numpy as np

from dpsize_lib.config.base import Count
from dpsize_lib.mechanisms.summary import Summary
from dpsize_lib.mechanisms.synthesis.picking import PoolSettings, PoolSynthesizer
from dpsize_lib.mechanisms.synthesis.sums import Statistic
from dpsize_lib.mechanisms.text_vectors import TextVectors

_VOTES = "votes"
_SUITABLE_SIGMAS = 2.0
_MOST_NEAREST = 300
_STEPS = 2**11
"""Vectors are rounded to so many steps. float32 then holds every sum of their products exactly."""


class VoteSettings(PoolSettings):
    type: Literal["vote"] = "vote"
    nearest: Count | None = None
    """How many texts of the pool each row votes for. The papers have 1. Unset, it follows from the pool."""

    def create_synthesizer(self, budget: float | None, device: str, vectors: TextVectors) -> "Vote":
        return Vote(self, budget, vectors)


class Vote(PoolSynthesizer):
    """Counts, for each label, how many rows have each text of the pool among their nearest."""

    settings: VoteSettings

    def _rounded_vectors(self, texts: list[str]) -> np.ndarray:
        """Return vectors whose products have no rounding, by which one text could change another's vote."""
        return np.rint(_STEPS * self.vectors(texts))

    @cached_property
    def _pool_vectors(self) -> np.ndarray:
        return self._rounded_vectors(self.pool)

    def _ballots(self, nearest: int, texts: list[str]) -> np.ndarray:
        """Return a unit vector for each text, in which its nearest texts of the pool weigh the same."""
        closeness = self._rounded_vectors(texts) @ self._pool_vectors.T
        chosen = np.argpartition(-closeness, nearest - 1, axis=1)[:, :nearest]
        ballots = np.zeros_like(closeness)
        np.put_along_axis(ballots, chosen, nearest**-0.5, axis=1)
        return ballots

    def statistics(self, label_count: int) -> list[Statistic]:
        """Have each row vote for a third of a label's part of the pool. Single votes drown in the noise."""
        usual = min(max(len(self.pool) // (3 * label_count), 1), _MOST_NEAREST)
        nearest = min(self.settings.nearest or usual, len(self.pool))
        return [Statistic(_VOTES, 1, partial(self._ballots, nearest))]

    def suitability(self, summary: Summary) -> tuple[np.ndarray, np.ndarray]:
        persons = np.array(list(summary.counts.values()))
        return summary.arrays[_VOTES].T / persons, _SUITABLE_SIGMAS * self.sigma_of_sums(1) / persons
