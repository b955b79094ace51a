"""Turning estimates into the readings that a verdict takes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.metrics.bootstrap import Estimate
from dpsize_lib.verdict.evidence import Reading

_TRUSTED_TEXTS = 30


def reading_of(estimate: Estimate) -> Reading:
    return Reading(estimate.value, *estimate.interval())


def with_lead(reading: Reading, chance: float, lead_low: float, lead_high: float) -> Reading:
    """Stretch an interval so that it also holds for the lead over a guess, which has an error of its own."""
    low, high = min(reading.low, chance + lead_low), max(reading.high, chance + lead_high)
    return replace(reading, low=max(low, 0), high=min(high, 100), chance=chance)


def group_reading(reading: Reading, group: str, texts: int) -> Reading:
    """Return what a group of lengths is held to. Its margin is not, or a few texts would decide a verdict."""
    shown = reading.value if texts >= _TRUSTED_TEXTS else reading.low
    high = reading.high if not reading.is_sampled and texts >= _TRUSTED_TEXTS else shown
    return Reading(shown, shown, high, reading.chance, about=f"among texts of {group}", is_sampled=False)


def distinct_texts(texts: pd.Series, groups: pd.Series | None = None) -> np.ndarray:
    """Mark the first copy of each text in each group. Empty answers and repeated ones would dilute a risk."""
    copies = pd.DataFrame({"text": first_copies(texts), "group": 0 if groups is None else groups.to_numpy()})
    return ~copies.duplicated().to_numpy() & (texts.str.strip() != "").to_numpy()
