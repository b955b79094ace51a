"""Utility beside the attack on the attribute, for the charts and findings on size. It is no verdict."""

from collections.abc import Collection

import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.selection import select, utility_rows
from dpsize_lib.store.paths import ORIGINAL

_KEYS = ["dataset", "variant", "split"]
_UNSOUND = ("control", "no_guarantee", "misaligned", "not_measurable", "one_class")


def _rename_value(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Give the value and the ends of its interval this name, so that two measures can share a row."""
    return rows.rename(columns={"value": name, "low": f"{name}_low", "high": f"{name}_high"})


def refuted_by_linkage(measures: pd.DataFrame) -> list[str]:
    """Return the variants whose guarantee an attack has refuted."""
    linked = measures[measures["metric"] == "linked"]
    return list(linked.loc[has_flag(linked, "above_ceiling"), "variant"].unique())


def trade_offs(measures: pd.DataFrame, refuted: Collection[str] = ()) -> pd.DataFrame:
    """Return a row for each dataset, variant and size. `is_sound` marks those that are worth comparing."""
    utility = _rename_value(utility_rows(measures), "utility")
    utility = utility.assign(is_guessing=utility["advantage_low"] <= 0)
    columns = [*_KEYS, "utility", "utility_low", "utility_high", "is_guessing"]
    rows = _rename_value(select(measures, "strongest"), "attack").merge(utility[columns], on=_KEYS)
    excluded = rows["variant"].isin([ORIGINAL, *refuted, *refuted_by_linkage(measures)])
    rows["is_sound"] = ~(excluded | rows["is_guessing"] | has_flag(rows, *_UNSOUND))
    return rows.dropna(subset=["attack", "utility"])


def frontier(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the sound variants that no other beats in both utility and attack."""
    rows = rows[rows["is_sound"]].sort_values(["attack", "utility"], ascending=[True, False])
    best_of_the_safer = rows["utility"].cummax().shift(fill_value=-1)
    return rows[rows["utility"] > best_of_the_safer]
