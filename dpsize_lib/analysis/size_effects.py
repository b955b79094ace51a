"""Slopes on log size, with fixed effects and with errors that respect what the observations share.

All variants of one corpus and size share their baselines and rows, so they count as one cluster. All sizes
share the validation rows, which can tilt a whole line and leave no trace in its residuals. So a slope's
variance is that of the clusters about their line, plus that of the slope under the paired bootstrap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t
from statsmodels.stats.multitest import multipletests

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.measures import select
from dpsize_lib.config.study import AnalysisSettings

ALL, REWRITES = "(all)", "(rewrites)"
OUTCOMES = ("gamma_strongest", "utility_kept", "attack_kept", "utility", "strongest")
COLUMNS = [
    "outcome",
    "dataset",
    "variant",
    "slope",
    "low",
    "high",
    "std_err",
    "df",
    "p",
    "p_holm",
    "observations",
]


@dataclass(frozen=True)
class _Slope:
    value: float
    weight: float
    scatter: float
    """Its variance as the clusters' residuals show it."""
    df: int
    resampled: float
    observations: int
    corpus: str


def _corpus_slope(rows: pd.DataFrame) -> _Slope | None:
    """With an intercept per variant. It needs three sizes, or no error would be left to see."""
    rows = rows[rows.groupby("variant")["rows"].transform("nunique") > 1]
    if (sizes := rows["rows"].nunique()) < 3:
        return None
    both = pd.DataFrame({"x": np.log(rows["rows"]), "y": rows["value"]})
    both -= both.groupby(rows["variant"]).transform("mean")
    weight = float(np.square(both["x"]).sum())
    leverage = both["x"] / weight
    slope = float(leverage @ both["y"])
    residuals = (both["y"] - slope * both["x"]).groupby(rows["rows"]).mean()
    scatter = np.square(residuals).sum() / (sizes - 2) * np.square(leverage.groupby(rows["rows"]).sum()).sum()
    # From quantiles, since a ratio's draws have long tails.
    low, high = np.nanquantile(leverage.to_numpy() @ np.stack(rows["draws"].tolist()), [0.025, 0.975])
    return _Slope(
        slope, weight, scatter, sizes - 2, ((high - low) / 3.92) ** 2, len(rows), rows["corpus"].iloc[0]
    )


def _combined(slopes: Sequence[_Slope]) -> dict[str, Any]:
    """The slope of least squares with an intercept per corpus and variant."""
    shares = np.array([one.weight for one in slopes]) / sum(one.weight for one in slopes)
    scatter = shares**2 * [one.scatter for one in slopes]
    slope = shares @ [one.value for one in slopes]
    variances = scatter + shares**2 * [one.resampled for one in slopes]
    # Subsets of one corpus share rows, so their errors are taken to move together.
    error = np.linalg.norm(pd.Series(np.sqrt(variances)).groupby([one.corpus for one in slopes]).sum())
    # Each part's 1 / df by its share of the variance.
    # Satterthwaite's squared shares raise too many false alarms at five sizes.
    spread = (scatter / [one.df for one in slopes]).sum()
    df = min(variances.sum() / spread, 1000) if spread else 1000
    reach, p = t.isf(0.025, df) * error, 2 * t.sf(abs(slope) / max(error, 1e-9), df)
    found = {"slope": slope, "low": slope - reach, "high": slope + reach, "std_err": error, "df": df, "p": p}
    return found | {"observations": sum(one.observations for one in slopes)}


def _slopes(rows: pd.DataFrame) -> Iterator[tuple[str, str, list[_Slope]]]:
    sound = rows[(rows["variant"] != "original") & ~has_flag(rows, "noise") & ~has_flag(rows, "misaligned")]
    pooled = {
        name: slope for name, some in sound.groupby("dataset", sort=False) if (slope := _corpus_slope(some))
    }
    if len(pooled) > 1:
        yield ALL, REWRITES, list(pooled.values())
        originals = rows[(rows["variant"] == "original") & rows["dataset"].isin(list(pooled))]
        if slopes := [slope for _, line in originals.groupby("dataset") if (slope := _corpus_slope(line))]:
            yield ALL, "original", slopes
    for dataset, some in rows.groupby("dataset", sort=False):
        if dataset in pooled:
            yield dataset, REWRITES, [pooled[dataset]]
        for variant, line in some.groupby("variant", sort=False):
            if slope := _corpus_slope(line):
                yield dataset, variant, [slope]


def size_effects(measures: pd.DataFrame, settings: AnalysisSettings) -> pd.DataFrame:
    """Per outcome: one slope for all corpora, one for each corpus, and one for each of its variants."""
    found = []
    for outcome in OUTCOMES:
        rows = select(measures, outcome)
        left_out = ["control", "unstable", "unbounded", "undefined"]
        left_out += ["not_measurable"] * (outcome != "strongest")
        left_out += ["one_class" if outcome == "strongest" else "one_class_attacker"] * (
            settings.one_class_attackers == "drop"
        )
        rows = rows[rows["value"].notna() & ~has_flag(rows, *left_out)]
        found += [
            {"outcome": outcome, "dataset": d, "variant": v, **_combined(some)}
            for d, v, some in _slopes(rows)
        ]
    effects = pd.DataFrame(found, columns=COLUMNS).astype({"p": float})
    families = [effects["outcome"], effects["dataset"] == ALL, effects["variant"] == REWRITES]
    effects["p_holm"] = effects.groupby(families)["p"].transform(lambda p: multipletests(p, method="holm")[1])
    return effects
