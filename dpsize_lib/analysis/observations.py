"""The unit of all statistics: the mean of static and adaptive gamma for one dataset, size and variant."""

from dataclasses import dataclass

import pandas as pd

from dpsize_lib.analysis.flags import has_flag, join_flags, split_flags
from dpsize_lib.attacks.catalogue import FITTED
from dpsize_lib.config.study import AnalysisSettings

_DESCRIBED_BY = [
    *("mechanism", "epsilon", "mechanism_type", "budget_level"),
    *("rows", "avg_words", "utility_labels", "privacy_labels"),
]


def headline(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of the first classifier."""
    return scores[scores["classifier"] == scores["classifier"].iloc[0]]


@dataclass(frozen=True)
class Observations:
    rows: pd.DataFrame
    undefined: int
    """Left out because a gamma is undefined."""
    one_class: int
    """Left out because an attacker predicted one class."""


def observations(scores: pd.DataFrame, settings: AnalysisSettings) -> Observations:
    gains = headline(scores)
    gains = gains[gains["metric"].isin([f"gamma_{role}" for role in FITTED]) & ~has_flag(gains, "control")]
    groups = gains.groupby(["dataset", "split", "variant"], sort=False)
    rows = groups[_DESCRIBED_BY].first()
    rows["gamma"] = groups["value"].mean(skipna=False)
    rows["flags"] = groups["flags"].agg(lambda cells: join_flags(split_flags(*cells)))
    rows = rows.reset_index()

    undefined = rows["gamma"].isna()
    one_class = ~undefined & has_flag(rows, "one_class_attacker") & (settings.one_class_attackers == "drop")
    return Observations(rows[~undefined & ~one_class], int(undefined.sum()), int(one_class.sum()))
