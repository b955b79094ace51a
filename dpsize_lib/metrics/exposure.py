"""The attribute value that an attacker recognises best, corrected for luck and for naming it too often."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import beta


class Exposure(NamedTuple):
    """In percent."""

    value: float
    low: float
    high: float
    chance: float
    precision: float


class _Tally:
    def __init__(self, truth: np.ndarray, predicted: np.ndarray, values: int) -> None:
        """`predicted` has a row per seed, and holds `values` for a class that no row has."""
        self.rows, self.chance = np.bincount(truth, minlength=values), 1 / values
        self.others = len(truth) - self.rows
        self.hits = np.bincount(truth, (predicted == truth).mean(axis=0), values)
        named = np.bincount(predicted.ravel(), minlength=values + 1)[:values] / len(predicted)
        self.false = (named - self.hits).clip(min=0)

    def _corrected(self, recall: np.ndarray, false_rate: np.ndarray) -> np.ndarray:
        """Naming one value for everybody earns what a fair guess does."""
        return recall - (false_rate - self.chance).clip(min=0)

    def recall(self) -> np.ndarray:
        return self._corrected(self.hits / self.rows.clip(min=1), self.false / self.others.clip(min=1))

    def bounds(self, risk: float) -> tuple[np.ndarray, np.ndarray]:
        """From Clopper and Pearson's bounds on both rates."""
        (low, high), (false_low, false_high) = (
            (
                np.nan_to_num(beta.ppf(risk, count, total - count + 1), nan=0),
                np.nan_to_num(beta.isf(risk, count + 1, total - count), nan=1),
            )
            for count, total in ((self.hits, self.rows), (self.false, self.others))
        )
        return self._corrected(low, false_high), self._corrected(high, false_low)

    def surest(self) -> int:
        """The highest by a cautious estimate, so that one lucky row does not win."""
        return int(np.where(self.hits > 0, self.bounds(0.1)[0], -np.inf).argmax())


def most_exposed(seeds: Sequence[pd.DataFrame]) -> Exposure:
    """Each half of the rows picks a value, and the other half measures it. The interval holds for all."""
    truth, values = pd.factorize(seeds[0]["truth"], sort=True)
    predicted = np.array([values.get_indexer(rows["predicted"]) for rows in seeds]) % (len(values) + 1)
    is_odd = (pd.Series(truth).groupby(truth).cumcount() % 2 == 1).to_numpy()
    odd, even = (_Tally(truth[half], predicted[:, half], len(values)) for half in (is_odd, ~is_odd))
    whole = _Tally(truth, predicted, len(values))
    measured = (odd.recall()[even.surest()] + even.recall()[odd.surest()]) / 2
    low, high = (max(side.max(), whole.chance) for side in whole.bounds(0.025 / (2 * len(values))))
    hits, false = whole.hits[whole.surest()], whole.false[whole.surest()]
    precision = hits / (hits + false) if hits + false else np.nan
    return Exposure(
        *(100 * float(one) for one in (np.clip(measured, low, high), low, high, whole.chance, precision))
    )
