"""The unit of all statistics: the mean of static and adaptive gamma for one dataset, size and variant."""

from dataclasses import dataclass

import pandas as pd

from dpsize_lib.analysis.flags import has_flag, merge_flags
from dpsize_lib.attacks.catalogue import FITTED
from dpsize_lib.config.study import AnalysisSettings

_DESCRIBED_BY = [
    "mechanism",
    "epsilon",
    "mechanism_type",
    "budget_level",
    "rows",
    "avg_words",
    "utility_labels",
    "privacy_labels",
]


def headline(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the scores of the first classifier."""
    return scores[scores["classifier"].isin(scores["classifier"].head(1))]


@dataclass(frozen=True)
class Observations:
    """The mean gammas that the statistics use, and the counts of those that they do not."""

    rows: pd.DataFrame
    undefined: int
    """How many were left out because a gamma is undefined."""
    one_class: int
    """How many were left out because an attacker predicted one class."""


def observations(scores: pd.DataFrame, settings: AnalysisSettings) -> Observations:
    """Average the first classifier's gammas for each dataset, size and variant that is no control."""
    scores = headline(scores)
    is_gain = scores["metric"].isin([f"gamma_{role}" for role in FITTED])
    gains = scores[is_gain & ~has_flag(scores, "control")]
    groups = gains.groupby(["dataset", "split", "variant"], sort=False)
    rows = groups[_DESCRIBED_BY].first()
    rows["gamma"] = groups["value"].mean(skipna=False)
    rows["flags"] = groups["flags"].agg(merge_flags)
    rows = rows.reset_index()

    is_undefined = rows["gamma"].isna()
    defined = rows[~is_undefined]
    used = defined
    if settings.one_class_attackers == "drop":
        used = defined[~has_flag(defined, "one_class_attacker")]
    return Observations(used, undefined=int(is_undefined.sum()), one_class=len(defined) - len(used))
