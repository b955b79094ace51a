"""Two variants against each other, and two mechanisms where they are equally private.

All scores of a dataset share their bootstrap weights, so a difference of draws is paired by row.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dpsize_lib.analysis.selection import MeasureRow
from dpsize_lib.metrics.bootstrap import DRAWS, Estimate

_LEAST_STEP = 1.25
_MOST_STEP = 4.0


def estimate_of(row: MeasureRow) -> Estimate:
    """Return a measure's value with its stored draws."""
    return Estimate(row.value, np.asarray(row.draws, dtype=float))


def paired(first: Estimate, second: Estimate, rows: float) -> Estimate:
    """Return the first share less the second, in points. `rows` is NaN for what is no share of rows.

    Each side gets half a row more on which only it is right, or few disagreements would look like certainty.
    """
    if math.isnan(rows):
        return first - second
    wins, losses = np.random.default_rng(1).gamma(0.5, size=(2, DRAWS))
    return first - second - Estimate(0.0, 100 * (wins - losses) / (rows + 1))


def _as_columns(estimates: Sequence[Estimate]) -> np.ndarray:
    """Return a column for each estimate, with its value in the first row and its draws below."""
    return np.array([[estimate.value, *estimate.draws] for estimate in estimates]).T


@dataclass(frozen=True)
class Tradeoff:
    """One mechanism's budgets in ascending order, with the risk and the utility of each."""

    budgets: Sequence[float]
    risks: Sequence[Estimate]
    utilities: Sequence[Estimate]

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest risk."""
        risks = [risk.value for risk in self.risks]
        return min(risks), max(risks)

    def _interpolate(self, level: float, values: Sequence[Estimate]) -> Estimate:
        """Read the value at a level of risk from straight lines between the budgets, in each draw.

        A draw whose risks miss the level goes on along the line from the lowest risk to the highest.
        """
        xs = _as_columns(self.risks)
        order = xs.argsort(axis=1, kind="stable")
        xs = np.take_along_axis(xs, order, axis=1)
        ys = np.take_along_axis(_as_columns(values), order, axis=1)
        low, high = self.span
        slope = (ys[0, -1] - ys[0, 0]) / (high - low) if high > low else 0.0
        at_level = np.array([np.interp(level, x, y) for x, y in zip(xs, ys, strict=True)])
        overshoot = level - np.clip(level, xs[:, 0], xs[:, -1])
        at_level += slope * overshoot
        return Estimate(float(at_level[0]), at_level[1:])

    def utility_at(self, level: float) -> Estimate:
        """Return the utility at a level of risk."""
        return self._interpolate(level, self.utilities)

    def budget_at(self, level: float) -> float:
        """Return the budget at a level of risk, interpolated in its logarithm."""
        log_budgets = [Estimate.exact(math.log(budget)) for budget in self.budgets]
        return math.exp(self._interpolate(level, log_budgets).value)

    def next_budget(self, level: float) -> float:
        """Guess the budget whose risk reaches a level beyond the span. It is at most four times further."""
        low, high = self.span
        is_above = level > high
        if high > low:
            risk_per_log_budget = (high - low) / math.log(self.budgets[-1] / self.budgets[0])
            gap = level - high if is_above else low - level
            log_step = gap / risk_per_log_budget
        else:
            log_step = math.log(2)
        step = 1.1 * math.exp(min(log_step, 9))
        step = min(max(step, _LEAST_STEP), _MOST_STEP)
        budget = self.budgets[-1] * step if is_above else self.budgets[0] / step
        return float(f"{budget:.2g}")


def common_levels(first: Tradeoff, second: Tradeoff) -> list[float]:
    """Return the ends and the middle of the risks that both cover, or nothing if they do not overlap."""
    low = max(first.span[0], second.span[0])
    high = min(first.span[1], second.span[1])
    return sorted({low, (low + high) / 2, high}) if low <= high else []
