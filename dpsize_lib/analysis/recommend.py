"""Which variants and sizes meet a least utility and a most attack, at their intervals' cautious ends."""

from collections.abc import Collection

import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.measures import select

_BARS = {
    "control": "a control",
    "no_guarantee": "no guarantee",
    "misaligned": "rows look misaligned",
    "not_measurable": "privacy is not measurable",
    "one_class": "its attackers predicted a single class",
}


def trade_offs(
    measures: pd.DataFrame, attacker: str = "strongest", refuted: Collection[str] = ()
) -> pd.DataFrame:
    """Utility beside the attack for each dataset, variant and size. `barred` says why one is no candidate."""
    keys, scores = ["dataset", "variant", "split"], ["value", "low", "high"]
    utility = select(measures, "utility")[keys + scores].rename(
        columns={"value": "utility", "low": "utility_low", "high": "utility_high"}
    )
    attack = select(measures, attacker).rename(
        columns={"value": "attack", "low": "attack_low", "high": "attack_high"}
    )
    rows = attack.merge(utility, on=keys).assign(barred="")
    for flag, reason in reversed(_BARS.items()):
        rows.loc[has_flag(rows, flag), "barred"] = reason
    rows.loc[rows["variant"].isin(refuted), "barred"] = "the audit refuted its guarantee"
    rows.loc[rows["variant"] == "original", "barred"] = "not rewritten"
    return rows


def judged(rows: pd.DataFrame, min_utility: float, max_attack: float) -> pd.DataFrame:
    """The candidates, best first. `shortfall` adds up the points by which the two limits are missed."""
    rows = rows[rows["barred"] == ""]
    short = (min_utility - rows["utility_low"]).clip(lower=0) + (rows["attack_high"] - max_attack).clip(
        lower=0
    )
    return rows.assign(shortfall=short).sort_values(
        ["shortfall", "attack_high", "utility_low"], ascending=[True, True, False]
    )


def frontier(rows: pd.DataFrame) -> pd.DataFrame:
    """The candidates that no other beats in both utility and attack."""
    rows = rows[rows["barred"] == ""].sort_values(["attack", "utility"], ascending=[True, False])
    return rows[rows["utility"] > rows["utility"].cummax().shift(fill_value=-1)]
