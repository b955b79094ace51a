"""Slopes on log size, with fixed effects and with errors that respect what the observations share.

All variants of one corpus and size share their baselines and rows, so they count as one cluster. All sizes
share the validation rows, which can tilt a whole line and leave no trace in its residuals. So a slope's
variance is that of the clusters about their line, plus that of the slope under the paired bootstrap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.selection import select
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.store.paths import ORIGINAL

ALL_DATASETS = "(all)"
ALL_REWRITES = "(rewrites)"
OUTCOMES = ("gamma_strongest", "utility_kept", "attack_kept", "utility", "strongest")
_MOST_DEGREES = 1000
_INTERVAL_WIDTH = 3.92
"""The width of a normal 95% interval, in standard errors."""


class SizeEffect(NamedTuple):
    """How an outcome changes per unit of log size. It is a row of what `size_effects` returns."""

    outcome: str
    dataset: str
    variant: str
    slope: float
    low: float
    high: float
    std_err: float
    df: float
    p: float
    p_holm: float
    observations: int


@dataclass(frozen=True)
class _Slope:
    """The slope within one dataset, with the two parts of its variance."""

    value: float
    weight: float
    """The sum of squares of the centred log sizes."""
    scatter: float
    """Its variance as the clusters' residuals show it."""
    df: int
    resampled: float
    """Its variance under the bootstrap."""
    observations: int
    corpus: str


class _Scope(NamedTuple):
    """The slopes that are combined into one effect, and the names under which it is shown."""

    dataset: str
    variant: str
    slopes: list[_Slope]


def _corpus_slope(rows: pd.DataFrame) -> _Slope | None:
    """Fit one dataset's slope, with an intercept per variant.

    It needs three sizes, or no error would be left to see.
    """
    rows = rows[rows.groupby("variant")["rows"].transform("nunique") > 1]
    size_count = rows["rows"].nunique()
    if size_count < 3:
        return None
    centred = pd.DataFrame({"x": np.log(rows["rows"]), "y": rows["value"]})
    centred -= centred.groupby(rows["variant"]).transform("mean")
    weight = float(np.square(centred["x"]).sum())
    leverage = centred["x"] / weight
    slope = float(leverage @ centred["y"])

    df = size_count - 2
    cluster_residuals = (centred["y"] - slope * centred["x"]).groupby(rows["rows"]).mean()
    cluster_leverage = leverage.groupby(rows["rows"]).sum()
    scatter = np.square(cluster_residuals).sum() / df * np.square(cluster_leverage).sum()

    # The variance is taken from quantiles, since a ratio's draws have long tails.
    slope_draws = leverage.to_numpy() @ np.stack(rows["draws"].tolist())
    low, high = np.nanquantile(slope_draws, [0.025, 0.975])
    resampled = ((high - low) / _INTERVAL_WIDTH) ** 2
    return _Slope(slope, weight, scatter, df, resampled, len(rows), rows["corpus"].iloc[0])


def _combined(slopes: Sequence[_Slope]) -> dict[str, float]:
    """Return the slope of least squares with an intercept per corpus and variant, with its test."""
    from scipy.stats import t  # It takes a second to import, which `dpsize recommend` is spared.

    weights = [slope.weight for slope in slopes]
    shares = np.array(weights) / sum(weights)
    value = shares @ [slope.value for slope in slopes]
    scatter = shares**2 * [slope.scatter for slope in slopes]
    variances = scatter + shares**2 * [slope.resampled for slope in slopes]

    # Subsets of one corpus share rows, so their errors are taken to move together.
    corpora = [slope.corpus for slope in slopes]
    error = np.linalg.norm(pd.Series(np.sqrt(variances)).groupby(corpora).sum())

    # Each part's 1 / df counts by its share of the variance.
    # Satterthwaite's squared shares raise too many false alarms at five sizes.
    scatter_per_degree = (scatter / [slope.df for slope in slopes]).sum()
    df = _MOST_DEGREES
    if scatter_per_degree:
        df = min(variances.sum() / scatter_per_degree, _MOST_DEGREES)
    margin = t.isf(0.025, df) * error
    return {
        "slope": value,
        "low": value - margin,
        "high": value + margin,
        "std_err": error,
        "df": df,
        "p": 2 * t.sf(abs(value) / max(error, 1e-9), df),
        "observations": sum(slope.observations for slope in slopes),
    }


def _slopes_by(rows: pd.DataFrame, column: str, sort: bool = False) -> dict[str, _Slope]:
    """Return the slope for each value of a column that has enough sizes."""
    slopes = {}
    for name, group in rows.groupby(column, sort=sort):
        slope = _corpus_slope(group)
        if slope is not None:
            slopes[name] = slope
    return slopes


def _scopes(rows: pd.DataFrame) -> Iterator[_Scope]:
    """Yield the slopes over all datasets, and then for each dataset those of its rewrites and variants."""
    is_original = rows["variant"] == ORIGINAL
    sound_rewrites = rows[~is_original & ~has_flag(rows, "noise", "misaligned")]
    of_rewrites = _slopes_by(sound_rewrites, "dataset")
    if len(of_rewrites) > 1:
        yield _Scope(ALL_DATASETS, ALL_REWRITES, list(of_rewrites.values()))
        originals = rows[is_original & rows["dataset"].isin(list(of_rewrites))]
        of_originals = _slopes_by(originals, "dataset", sort=True)
        if of_originals:
            yield _Scope(ALL_DATASETS, ORIGINAL, list(of_originals.values()))
    for dataset, dataset_rows in rows.groupby("dataset", sort=False):
        if dataset in of_rewrites:
            yield _Scope(dataset, ALL_REWRITES, [of_rewrites[dataset]])
        for variant, slope in _slopes_by(dataset_rows, "variant").items():
            yield _Scope(dataset, variant, [slope])


def _usable_rows(measures: pd.DataFrame, outcome: str, settings: AnalysisSettings) -> pd.DataFrame:
    """Return the measures of an outcome, without those whose flags would make a slope mislead."""
    left_out = ["control", "unstable", "unbounded", "undefined"]
    if outcome != "strongest":
        left_out.append("not_measurable")
    if settings.one_class_attackers == "drop":
        left_out.append("one_class" if outcome == "strongest" else "one_class_attacker")
    rows = select(measures, outcome)
    return rows[rows["value"].notna() & ~has_flag(rows, *left_out)]


def size_effects(measures: pd.DataFrame, settings: AnalysisSettings) -> pd.DataFrame:
    """Return for each outcome a slope over all corpora, one for each corpus, and one for each variant."""
    from statsmodels.stats.multitest import multipletests

    rows = []
    for outcome in OUTCOMES:
        for dataset, variant, slopes in _scopes(_usable_rows(measures, outcome, settings)):
            rows.append({"outcome": outcome, "dataset": dataset, "variant": variant, **_combined(slopes)})
    effects = pd.DataFrame(rows, columns=list(SizeEffect._fields)).astype({"p": float})
    families = [effects["outcome"], effects["dataset"] == ALL_DATASETS, effects["variant"] == ALL_REWRITES]
    effects["p_holm"] = effects.groupby(families)["p"].transform(lambda p: multipletests(p, method="holm")[1])
    return effects
