"""Turning estimates into the readings that a verdict takes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.metrics.bootstrap import Estimate
from dpsize_lib.verdict.evidence import Reading

_TRUSTED_TEXTS = 30
"""A group of fewer texts is only held to the lower end of its interval."""


def reading_of(estimate: Estimate) -> Reading:
    """Return the estimate's value with its 95% interval."""
    low, high = estimate.interval()
    return Reading(estimate.value, low, high)


def with_lead(reading: Reading, chance: float, lead_low: float, lead_high: float) -> Reading:
    """Stretch an interval so that it also holds for the lead over a guess, which has an error of its own."""
    low = min(reading.low, chance + lead_low)
    high = max(reading.high, chance + lead_high)
    return replace(reading, low=max(low, 0), high=min(high, 100), chance=chance)


def group_reading(reading: Reading, group: str, texts: int) -> Reading:
    """Return the reading that a group of lengths with so many texts is held to.

    It has no margin of error, or a few texts would decide a verdict. A bound that is not from sampling stays.
    """
    if texts < _TRUSTED_TEXTS:
        value = high = reading.low
    elif reading.is_sampled:
        value = high = reading.value
    else:
        value = reading.value
        high = reading.high
    return Reading(value, value, high, reading.chance, about=f"among texts of {group}", is_sampled=False)


def distinct_texts(texts: pd.Series, groups: pd.Series | None = None) -> np.ndarray:
    """Mark the first copy of each text in each group. Empty answers and repeated ones would dilute a risk."""
    copies = pd.DataFrame({"text": first_copies(texts)})
    if groups is not None:
        copies["group"] = groups.to_numpy()
    is_first_copy = ~copies.duplicated().to_numpy()
    is_filled = (texts.str.strip() != "").to_numpy()
    return is_first_copy & is_filled
