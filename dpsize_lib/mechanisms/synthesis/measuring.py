"""The private half that all built-in synthesizers share: noisy counts of the labels, and noisy sums."""

import math
from abc import ABC, abstractmethod
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from dpsize_lib.config.base import Allowance, Count, Distinct, Positive
from dpsize_lib.mechanisms.guarantee import PER_PERSON, Guarantee, no_guarantee
from dpsize_lib.mechanisms.settings import Budgeted
from dpsize_lib.mechanisms.summary import Summary
from dpsize_lib.mechanisms.synthesis.calibration import calibrated_sigma, label_threshold, with_noise
from dpsize_lib.mechanisms.synthesis.sums import Statistic, clipped_sums, label_counts
from dpsize_lib.mechanisms.text_vectors import TextVectors

COUNTS_SHARE = 0.2
"""The counts' part of the budget. Parts are those of 1 / sigma^2, which adds up over statistics."""


class SynthesizerSettings(Budgeted):
    """The settings of a mechanism that writes a new corpus from noisy sums."""

    budgets: Distinct[Positive] = Field(default=[1.0, 4.0])
    """Epsilon per person."""
    delta: Annotated[float, Field(ge=1e-15, le=1e-3)] = 1e-8
    """The chance that the guarantee fails for a person."""
    rows: Count | None = None
    """How many rows it writes. That must not be taken from the corpus, whose size is private too."""

    allowance = Allowance(4000, 6, 15, 0.05)
    replays = 0

    @property
    def synthesizes(self) -> bool:
        return True


class SumSynthesizer(ABC):
    """Measures the labels that enough people have, and then some sums for each. A subclass writes."""

    gaussian_sums = True
    caveats: tuple[str, ...] = ()

    def __init__(self, settings: SynthesizerSettings, budget: float | None, vectors: TextVectors) -> None:
        self.settings = settings
        self.vectors = vectors
        self.epsilon = budget if budget and settings.noise else math.inf

    @abstractmethod
    def statistics(self, label_count: int) -> list[Statistic]:
        """Return what it adds up, if so many labels are released. The shares must come to one."""

    @abstractmethod
    def write(self, summary: Summary, rows: int | None, rng: np.random.Generator) -> pd.DataFrame:
        """Return the rows of a new corpus."""

    def sigma(self, share: float) -> float:
        """Return the noise of a statistic with this part of the whole budget. The noise has half of delta."""
        if math.isinf(self.epsilon):
            return 0.0
        return calibrated_sigma(self.epsilon, self.settings.delta / 2) / math.sqrt(share)

    def sigma_of_sums(self, share: float) -> float:
        """Return the noise on the sums of a `Statistic` with this share."""
        return self.sigma((1 - COUNTS_SHARE) * share)

    @property
    def threshold(self) -> float:
        """The noisy count that a label must exceed. It has the other half of delta."""
        return label_threshold(self.sigma(COUNTS_SHARE), self.settings.delta / 2)

    def guarantee(self) -> Guarantee:
        if math.isinf(self.epsilon):
            return no_guarantee("The noise is off.", unit=PER_PERSON)
        return Guarantee(
            "approximate",
            PER_PERSON,
            self.epsilon,
            self.settings.delta,
            caveats=self.caveats,
            parameters={"sigma": self.sigma(1), "threshold": self.threshold},
        )

    def _released_counts(self, rows: pd.DataFrame, rng: np.random.Generator) -> dict[str, float]:
        """Return the noisy counts that exceed the threshold, by label."""
        counts = label_counts(rows)
        noisy = pd.Series(with_noise(counts.to_numpy(), self.sigma(COUNTS_SHARE), rng), counts.index)
        return noisy[noisy > self.threshold].to_dict()

    def measure(self, rows: pd.DataFrame, rng: np.random.Generator) -> Summary:
        counts = self._released_counts(rows, rng)
        if not counts:
            return Summary({})
        arrays = {}
        for statistic in self.statistics(len(counts)):
            sums = clipped_sums(rows, list(counts), statistic)
            arrays[statistic.name] = with_noise(sums, self.sigma_of_sums(statistic.share), rng)
        return Summary(counts, arrays)
