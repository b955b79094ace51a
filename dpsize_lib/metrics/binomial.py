"""Exact confidence bounds on a rate."""

from typing import NamedTuple

import numpy as np


class RateBounds(NamedTuple):
    """A lower and an upper bound for each of several rates."""

    low: np.ndarray
    high: np.ndarray


def clopper_pearson(hits: np.ndarray, trials: np.ndarray | int, risk: float) -> RateBounds:
    """Return Clopper-Pearson bounds on the rate of hits. Each is wrong with a chance of at most `risk`.

    The hits may be fractions, such as a mean over seeds. Without any trial the bounds are 0 and 1.
    """
    from statsmodels.stats.proportion import proportion_confint  # It takes a second to import.

    with np.errstate(invalid="ignore", divide="ignore"):
        low, high = proportion_confint(hits, trials, alpha=2 * risk, method="beta")
    return RateBounds(np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1))
