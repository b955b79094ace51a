"""Two variants against each other, and two mechanisms where they are equally private.

All scores of a dataset share their bootstrap weights, so a difference of draws is paired by row.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dpsize_lib.metrics.bootstrap import DRAWS, Estimate

_LEAST_STEP, _MOST_STEP = 1.25, 4.0


def estimate_of(row: Any) -> Estimate:
    return Estimate(row.value, np.asarray(row.draws, dtype=float))


def paired(first: Estimate, second: Estimate, rows: float) -> Estimate:
    """The first share less the second, in points. `rows` is NaN for what is no share of rows.

    Each side gets half a row more on which only it is right, or few disagreements would look like certainty.
    """
    if math.isnan(rows):
        return first - second
    wins, losses = np.random.default_rng(1).gamma(0.5, size=(2, DRAWS))
    return first - second - Estimate(0.0, 100 * (wins - losses) / (rows + 1))


@dataclass(frozen=True)
class Tradeoff:
    """One mechanism's budgets in ascending order, with the risk and the utility of each."""

    budgets: Sequence[float]
    risks: Sequence[Estimate]
    utilities: Sequence[Estimate]

    @property
    def span(self) -> tuple[float, float]:
        return min(one.value for one in self.risks), max(one.value for one in self.risks)

    def _at(self, level: float, values: Sequence[Estimate]) -> Estimate:
        """Along straight lines between the budgets. A draw whose risks miss the level goes on along them."""
        xs, ys = (np.array([[one.value, *one.draws] for one in side]).T for side in (self.risks, values))
        order = xs.argsort(axis=1, kind="stable")
        xs, ys = (np.take_along_axis(side, order, axis=1) for side in (xs, ys))
        low, high = self.span
        slope = (ys[0, -1] - ys[0, 0]) / (high - low) if high > low else 0.0
        found = np.array([np.interp(level, x, y) for x, y in zip(xs, ys, strict=True)])
        found += slope * (level - np.clip(level, xs[:, 0], xs[:, -1]))
        return Estimate(float(found[0]), found[1:])

    def utility_at(self, level: float) -> Estimate:
        return self._at(level, self.utilities)

    def budget_at(self, level: float) -> float:
        return math.exp(self._at(level, [Estimate.exact(math.log(one)) for one in self.budgets]).value)

    def next_budget(self, level: float) -> float:
        """A guess at the budget whose risk reaches a level beyond the span, at most four times further."""
        low, high = self.span
        up = level > high
        slope = (high - low) / math.log(self.budgets[-1] / self.budgets[0]) if high > low else 0.0
        needed = (level - high if up else low - level) / slope if slope else math.log(2)
        step = min(max(1.1 * math.exp(min(needed, 9)), _LEAST_STEP), _MOST_STEP)
        return float(f"{self.budgets[-1] * step if up else self.budgets[0] / step:.2g}")


def common_levels(first: Tradeoff, second: Tradeoff) -> list[float]:
    """The ends and the middle of the risks that both cover. Empty if they do not overlap."""
    low, high = max(first.span[0], second.span[0]), min(first.span[1], second.span[1])
    return sorted({low, (low + high) / 2, high}) if low <= high else []
