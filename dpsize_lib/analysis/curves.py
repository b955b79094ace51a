"""Learning curves: how a score grows with the rows, and at how many it meets a target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.measures import select
from dpsize_lib.config.study import AnalysisSettings

FEWEST_SIZES = 4
REACH = 10
"""No curve is followed beyond this many times the largest size."""
_EXPONENTS = np.array([0.001, *np.arange(0.05, 1.01, 0.05)])
_DEFAULT_TARGETS = {"utility": 0.9, "strongest": 0.5}
"""Shares of the way from chance to the score on original text at the largest size."""


def power_law(rows: np.ndarray, scores: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Fit a - b n^-c to each column of `scores` by least squares, and evaluate it `at` other sizes."""
    errors, predictions = [], []
    for exponent in _EXPONENTS:
        known, asked = (np.column_stack([np.ones(len(n)), (n / rows.max()) ** -exponent]) for n in (rows, at))
        coefficients = np.linalg.lstsq(known, scores)[0]
        errors.append(np.square(known @ coefficients - scores).sum(axis=0))
        predictions.append(asked @ coefficients)
    return np.take_along_axis(np.array(predictions), np.argmin(errors, axis=0)[None, None], axis=0)[0].clip(
        0, 100
    )


@dataclass(frozen=True)
class Curve:
    points: pd.DataFrame
    """The measures that it is fitted to, by size."""
    band: pd.DataFrame
    """`rows`, `value`, `low` and `high`, as far as the curve is trusted. Empty with too few sizes."""
    backtest_rows: float
    """The largest size that the back-test saw."""
    backtest_error: float
    """Its prediction for the largest size of all, less the measured score."""

    @classmethod
    def fit(cls, points: pd.DataFrame, tolerance: float) -> "Curve":
        points = points.drop_duplicates("rows").sort_values("rows")
        rows, scores = points["rows"].to_numpy(float), points[["value"]].to_numpy()
        if len(rows) < FEWEST_SIZES:
            return cls(points, pd.DataFrame(columns=["rows", "value", "low", "high"]), np.nan, np.nan)
        # From half the size where that leaves three, since the step from a close neighbour tests nothing.
        seen = max(3, int((rows <= rows[-1] / 2 + 1).sum()))
        error = (power_law(rows[:seen], scores[:seen], rows[-1:]) - scores[-1]).item()
        at = np.geomspace(rows[0], rows[-1], 100)
        if abs(error) <= tolerance:
            at = np.concatenate([at, np.geomspace(rows[-1], REACH * rows[-1], 100)[1:]])

        draws = np.stack(points["draws"].tolist())
        scatter = np.sqrt(np.square(power_law(rows, scores, rows) - scores).sum() / (len(rows) - 3))
        draws = draws + np.random.default_rng(0).normal(scale=scatter, size=draws.shape)
        low, high = np.quantile(power_law(rows, draws, at), [0.025, 0.975], axis=1)
        # What the back-test missed by is missed again over each stretch of its length.
        missed = abs(error) * np.log(at / rows[-1]).clip(0) / np.log(rows[-1] / rows[seen - 1])
        value = power_law(rows, scores, at)[:, 0]
        band = {"low": np.minimum(low - missed, value), "high": np.maximum(high + missed, value)}
        return cls(
            points, pd.DataFrame({"value": value, **band}).clip(0, 100).assign(rows=at), rows[seen - 1], error
        )

    def rows_for(self, target: float) -> dict[str, float | str]:
        """`rows` with its interval. Infinite means: not as far as the curve is trusted."""
        if self.band.empty:
            return {"rows": np.nan, "rows_low": np.nan, "rows_high": np.nan, "status": "too few sizes"}

        def first(column: str) -> float:
            return float(np.ceil(self.band["rows"][self.band[column] >= target].round(6)).min())

        found = {"rows": first("value"), "rows_low": first("high"), "rows_high": first("low")}
        found = {name: np.inf if np.isnan(value) else value for name, value in found.items()}
        smallest, largest = self.points["rows"].iloc[[0, -1]]
        if found["rows"] <= largest:
            status = "met at the smallest size" if found["rows"] <= smallest else "interpolated"
        elif self.band["rows"].iloc[-1] < 2 * largest:
            status = "declined"
        else:
            status = "extrapolated" if np.isfinite(found["rows"]) else "out of reach"
        return {**found, "status": status}


def learning_curves(measures: pd.DataFrame, settings: AnalysisSettings) -> dict[tuple[str, str, str], Curve]:
    """Of utility and of the strongest attacker, by dataset, variant and metric."""
    rows = select(measures, *_DEFAULT_TARGETS)
    failed = (rows["metric"] == "strongest") & has_flag(rows, "one_class") & (rows["variant"] != "original")
    lines = rows[~has_flag(rows, "control") & ~failed].groupby(["dataset", "variant", "metric"], sort=False)
    return {key: Curve.fit(points, settings.backtest_error) for key, points in lines}


def sizes_needed(curves: dict[tuple[str, str, str], Curve], settings: AnalysisSettings) -> pd.DataFrame:
    asked, found = {"utility": settings.target_utility, "strongest": settings.target_attack}, []
    for (dataset, variant, metric), curve in curves.items():
        original = curves[dataset, "original", metric].points.iloc[-1]
        target = asked[metric] or original["chance"] + _DEFAULT_TARGETS[metric] * max(
            0, original["advantage"]
        )
        needed = curve.rows_for(target)
        if not asked[metric] and original["advantage_low"] <= 0:
            needed = dict.fromkeys(needed, np.nan) | {"status": "not measurable"}
        tested = {"backtest_rows": curve.backtest_rows, "backtest_error": curve.backtest_error}
        found.append(
            {"dataset": dataset, "variant": variant, "metric": metric, "target": target} | needed | tested
        )
    return pd.DataFrame(found)
