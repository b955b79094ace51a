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
    keys = ["dataset", "variant", "split"]
    utility, attack = (
        select(measures, metric).rename(columns={"value": name, "low": f"{name}_low", "high": f"{name}_high"})
        for metric, name in (("utility", "utility"), (attacker, "attack"))
    )
    utility = utility.assign(guessing=utility["advantage_low"] <= 0)
    rows = attack.merge(utility[[*keys, "utility", "utility_low", "utility_high", "guessing"]], on=keys)
    rows["barred"] = ""
    rows.loc[rows["guessing"], "barred"] = "utility does not clearly beat a guess"
    for flag, reason in reversed(_BARS.items()):
        rows.loc[has_flag(rows, flag), "barred"] = reason
    rows.loc[rows["variant"].isin(refuted), "barred"] = "the audit refuted its guarantee"
    rows.loc[rows["variant"] == "original", "barred"] = "not rewritten"
    return rows


def judged(rows: pd.DataFrame, min_utility: float, max_attack: float) -> pd.DataFrame:
    """The candidates, best first. `shortfall` adds up the points by which the two limits are missed."""
    # An attacker can leave rows unused, so one who did better with fewer of them counts at this size too.
    rows, attack = rows.sort_values("rows", kind="stable"), ["attack", "attack_low", "attack_high"]
    lines = [rows["dataset"], rows["variant"]]
    rows[attack] = (
        rows[attack].where(rows["attack"] == rows["attack"].groupby(lines).cummax()).groupby(lines).ffill()
    )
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
