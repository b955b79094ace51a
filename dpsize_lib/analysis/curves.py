"""Learning curves: how a score grows with the rows, and at how many it meets a target."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.selection import select
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.store.paths import ORIGINAL

FEWEST_SIZES = 4
REACH = 10
"""No curve is followed beyond this many times the largest size."""
_EXPONENTS = np.array([0.001, *np.arange(0.05, 1.01, 0.05)])
_DEFAULT_TARGETS = {"utility": 0.9, "strongest": 0.5}
"""Shares of the way from chance to the score on original text at the largest size."""


class CurveKey(NamedTuple):
    """What a learning curve is of."""

    dataset: str
    variant: str
    metric: str


class RowsNeeded(NamedTuple):
    """The rows at which a curve meets a target, with their 95% interval.

    Infinite rows mean that it does not meet the target as far as the curve is trusted.
    """

    rows: float
    rows_low: float
    rows_high: float
    status: str

    @classmethod
    def unknown(cls, reason: str) -> "RowsNeeded":
        """Return no estimate, with the reason as its status."""
        return cls(np.nan, np.nan, np.nan, reason)


def _design_matrices(relative_sizes: np.ndarray) -> np.ndarray:
    """Return for each exponent c the two columns of a power law: a constant, and the sizes to the -c."""
    powers = relative_sizes ** -_EXPONENTS[:, None]
    return np.stack([np.ones_like(powers), powers], axis=-1)


def power_law(rows: np.ndarray, scores: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Fit a - b n^-c to each column of `scores` by least squares, and evaluate it `at` other sizes."""
    # Each exponent has its own design matrix, and all of them are solved at once.
    designs = _design_matrices(rows / rows.max())
    coefficients = np.linalg.pinv(designs) @ scores
    errors = np.square(designs @ coefficients - scores).sum(axis=1)
    best_exponents = errors.argmin(axis=0)
    constants, factors = coefficients[best_exponents, :, np.arange(scores.shape[1])].T
    powers = _design_matrices(at / rows.max())[:, :, 1]
    best = constants + factors * powers[best_exponents].T
    return best.clip(0, 100)


@dataclass(frozen=True)
class Curve:
    """A power law through one variant's scores, and how well it foretold the largest size."""

    points: pd.DataFrame
    """The measures that it is fitted to, by size."""
    band: pd.DataFrame
    """`rows`, `value`, `low` and `high`, as far as the curve is trusted. It is empty with too few sizes."""
    backtest_rows: float
    """The largest size that the back-test saw."""
    backtest_error: float
    """Its prediction for the largest size of all, less the measured score."""

    @classmethod
    def fit(cls, points: pd.DataFrame, tolerance: float) -> "Curve":
        """Fit a curve. It goes beyond the largest size only if its back-test errs by `tolerance` or less."""
        points = points.drop_duplicates("rows").sort_values("rows")
        rows = points["rows"].to_numpy(float)
        scores = points[["value"]].to_numpy()
        if len(rows) < FEWEST_SIZES:
            return cls(points, pd.DataFrame(columns=["rows", "value", "low", "high"]), np.nan, np.nan)

        # The back-test sees up to half the rows where that leaves three sizes, since the step from a close
        # neighbour tests nothing.
        largest = rows[-1]
        seen = max(3, int((rows <= largest / 2 + 1).sum()))
        backtest_rows = rows[seen - 1]
        backtest_error = (power_law(rows[:seen], scores[:seen], rows[-1:]) - scores[-1]).item()
        at = np.geomspace(rows[0], largest, 100)
        if abs(backtest_error) <= tolerance:
            at = np.concatenate([at, np.geomspace(largest, REACH * largest, 100)[1:]])

        residuals = power_law(rows, scores, rows) - scores
        scatter = np.sqrt(np.square(residuals).sum() / (len(rows) - 3))
        draws = np.stack(points["draws"].tolist())
        draws = draws + np.random.default_rng(0).normal(scale=scatter, size=draws.shape)
        low, high = np.quantile(power_law(rows, draws, at), [0.025, 0.975], axis=1)
        # What the back-test missed by is missed again over each stretch of its length.
        missed = abs(backtest_error) * np.log(at / largest).clip(0) / np.log(largest / backtest_rows)
        value = power_law(rows, scores, at)[:, 0]
        band = pd.DataFrame(
            {"value": value, "low": np.minimum(low - missed, value), "high": np.maximum(high + missed, value)}
        )
        return cls(points, band.clip(0, 100).assign(rows=at), backtest_rows, backtest_error)

    def _first_size(self, column: str, target: float) -> float:
        """Return the fewest rows at which a column of the band meets the target, or infinity."""
        sizes = self.band["rows"].to_numpy()[self.band[column].to_numpy() >= target]
        if not len(sizes):
            return np.inf
        return float(np.ceil(sizes.round(6)).min())

    def _status(self, rows: float) -> str:
        """Say how a number of rows that was read from the band relates to the sizes that were measured."""
        smallest = self.points["rows"].iloc[0]
        largest = self.points["rows"].iloc[-1]
        if rows <= smallest:
            return "met at the smallest size"
        if rows <= largest:
            return "interpolated"
        if self.band["rows"].iloc[-1] < 2 * largest:
            return "declined"
        return "extrapolated" if np.isfinite(rows) else "out of reach"

    def rows_for(self, target: float) -> RowsNeeded:
        """Return the rows at which the curve reaches a score."""
        if self.band.empty:
            return RowsNeeded.unknown("too few sizes")
        rows = self._first_size("value", target)
        fewest = self._first_size("high", target)
        most = self._first_size("low", target)
        return RowsNeeded(rows, fewest, most, self._status(rows))


def learning_curves(measures: pd.DataFrame, settings: AnalysisSettings) -> dict[CurveKey, Curve]:
    """Fit the curves of utility and of the strongest attacker for each variant that is no control."""
    rows = select(measures, *_DEFAULT_TARGETS)
    is_attack_on_rewrites = (rows["metric"] == "strongest") & (rows["variant"] != ORIGINAL)
    has_failed = is_attack_on_rewrites & has_flag(rows, "one_class")
    rows = rows[~has_flag(rows, "control") & ~has_failed]
    curves = {}
    for key, points in rows.groupby(["dataset", "variant", "metric"], sort=False):
        curves[CurveKey(*key)] = Curve.fit(points, settings.backtest_error)
    return curves


def sizes_needed(curves: dict[CurveKey, Curve], settings: AnalysisSettings) -> pd.DataFrame:
    """Return for each curve its target, the rows that this needs, and the back-test."""
    study_targets = {"utility": settings.target_utility, "strongest": settings.target_attack}
    rows = []
    for key, curve in curves.items():
        original = curves[key._replace(variant=ORIGINAL)].points.iloc[-1]
        target = study_targets[key.metric]
        is_measurable = True
        if not target:
            target = original["chance"] + _DEFAULT_TARGETS[key.metric] * max(0, original["advantage"])
            is_measurable = not original["advantage_low"] <= 0
        needed = curve.rows_for(target) if is_measurable else RowsNeeded.unknown("not measurable")
        rows.append(
            {
                **key._asdict(),
                "target": target,
                **needed._asdict(),
                "backtest_rows": curve.backtest_rows,
                "backtest_error": curve.backtest_error,
            }
        )
    return pd.DataFrame(rows)
