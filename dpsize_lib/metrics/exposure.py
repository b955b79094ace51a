"""The attribute value that an attacker recognises best, corrected for luck and for naming it too often."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dpsize_lib.metrics.binomial import RateBounds, clopper_pearson


class Exposure(NamedTuple):
    """How well the most exposed attribute value is recognised. All numbers are in percent."""

    value: float
    """The share of its rows that are recognised, after the correction."""
    low: float
    high: float
    chance: float
    precision: float
    """How often the attacker is right when it names that value."""


class _Tally:
    """For each attribute value, how often an attacker names it rightly and wrongly, as a mean over seeds."""

    def __init__(self, truth: np.ndarray, predicted: np.ndarray, value_count: int) -> None:
        """Count `predicted[seed, row]`, which holds `value_count` for a class that no row has."""
        self.chance = 1 / value_count
        self.rows = np.bincount(truth, minlength=value_count)
        self.other_rows = len(truth) - self.rows
        self.hits = np.bincount(truth, (predicted == truth).mean(axis=0), value_count)
        times_named = np.bincount(predicted.ravel(), minlength=value_count + 1)[:value_count] / len(predicted)
        self.false_hits = (times_named - self.hits).clip(min=0)

    def _corrected(self, recall: np.ndarray, false_rate: np.ndarray) -> np.ndarray:
        """Lower the recall, so that naming one value for everybody earns what a fair guess does."""
        return recall - (false_rate - self.chance).clip(min=0)

    def recall(self) -> np.ndarray:
        """Return the corrected recall of each value."""
        recall = self.hits / self.rows.clip(min=1)
        false_rate = self.false_hits / self.other_rows.clip(min=1)
        return self._corrected(recall, false_rate)

    def recall_bounds(self, risk: float) -> RateBounds:
        """Return bounds on the corrected recall of each value, from bounds on both of its rates."""
        recall = clopper_pearson(self.hits, self.rows, risk)
        false_rate = clopper_pearson(self.false_hits, self.other_rows, risk)
        low = self._corrected(recall.low, false_rate.high)
        high = self._corrected(recall.high, false_rate.low)
        return RateBounds(low, high)

    def surest_value(self) -> int:
        """Return the value whose recall is highest by a cautious estimate, so that no lucky row wins."""
        cautious = np.where(self.hits > 0, self.recall_bounds(0.1).low, -np.inf)
        return int(cautious.argmax())

    def precision(self, value: int) -> float:
        """Return how often the attacker is right when it names this value, or NaN if it never does."""
        times_named = self.hits[value] + self.false_hits[value]
        if not times_named:
            return np.nan
        return float(self.hits[value] / times_named)


def most_exposed(predictions_by_seed: Sequence[pd.DataFrame]) -> Exposure:
    """Return how well the attacker recognises the attribute value that it recognises best.

    Each half of the rows picks a value, and the other half measures it. The interval holds for all values.
    """
    truth, values = pd.factorize(predictions_by_seed[0]["truth"], sort=True)
    predicted = np.array([values.get_indexer(rows["predicted"]) for rows in predictions_by_seed])
    predicted[predicted == -1] = len(values)

    is_odd = (pd.Series(truth).groupby(truth).cumcount() % 2 == 1).to_numpy()
    odd = _Tally(truth[is_odd], predicted[:, is_odd], len(values))
    even = _Tally(truth[~is_odd], predicted[:, ~is_odd], len(values))
    recall = (odd.recall()[even.surest_value()] + even.recall()[odd.surest_value()]) / 2

    whole = _Tally(truth, predicted, len(values))
    bounds = whole.recall_bounds(0.025 / (2 * len(values)))
    low = max(bounds.low.max(), whole.chance)
    high = max(bounds.high.max(), whole.chance)
    return Exposure(
        value=100 * float(np.clip(recall, low, high)),
        low=100 * float(low),
        high=100 * float(high),
        chance=100 * whole.chance,
        precision=100 * whole.precision(whole.surest_value()),
    )
