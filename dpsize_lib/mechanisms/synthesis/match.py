"""Matching: each label gets the public texts that lie nearest to its noisy mean embedding."""

from typing import Literal

import numpy as np

from dpsize_lib.mechanisms.guarantee import OWN_DESIGN
from dpsize_lib.mechanisms.summary import Summary
from dpsize_lib.mechanisms.synthesis.closeness import EMBEDDINGS, label_cosines
from dpsize_lib.mechanisms.synthesis.picking import PoolSettings, PoolSynthesizer
from dpsize_lib.mechanisms.synthesis.sums import Statistic
from dpsize_lib.mechanisms.text_vectors import TextVectors

_NEAREST_TEXTS = 5
_SUITABLE_SHARE = 0.4
"""A text suits a label if it has this share of the cosine of the label's few nearest texts."""


class MatchSettings(PoolSettings):
    type: Literal["match"] = "match"

    def create_synthesizer(self, budget: float | None, device: str, vectors: TextVectors) -> "Match":
        return Match(self, budget, vectors)


class Match(PoolSynthesizer):
    """Adds up the sentence embeddings of each label."""

    caveats = (OWN_DESIGN,)

    def statistics(self, label_count: int) -> list[Statistic]:
        return [Statistic(EMBEDDINGS, 1, self.vectors)]

    def suitability(self, summary: Summary) -> tuple[np.ndarray, np.ndarray]:
        cosines = label_cosines(self.vectors(self.pool), summary)
        nearest = np.sort(cosines, axis=0)[-_NEAREST_TEXTS:]
        return cosines, _SUITABLE_SHARE * nearest.mean(axis=0)
