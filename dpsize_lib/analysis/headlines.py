"""An attack's one figure for a variant, which every table without a row per size takes from here.

It is the figure at the largest size. If the same goal was better reached in another way, such as in a smaller
pool, then that result goes with it, so that no table hides the stronger attacker.
"""

from collections.abc import Sequence

import pandas as pd

from dpsize_lib.analysis.selection import select

_KEY = ["dataset", "variant", "metric", "group"]
_RESULT = [*_KEY, "value", "how"]


def _all_results(measures: pd.DataFrame, attacks: pd.DataFrame, others: pd.DataFrame | None) -> pd.DataFrame:
    """Return every result that counts towards one of the attacks' goals, with `how` it was reached."""
    at_each_size = attacks.assign(how=[f"at {rows:,} rows" for rows in attacks["rows"]])
    pooling = select(measures, "pooled").assign(metric="strongest", how="by pooling texts")
    results = [at_each_size[_RESULT], pooling[_RESULT]]
    if others is not None:
        results.append(others.assign(group="")[_RESULT])
    return pd.concat(results)


def headline_attacks(
    measures: pd.DataFrame, metrics: Sequence[str], others: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return these metrics at each variant's largest size, with the columns `highest` and `highest_how`.

    Those are empty unless a result was higher, to one decimal. `others` are results from outside the
    measures, with `dataset`, `variant`, `metric`, `value` and `how`.
    """
    attacks = select(measures, *metrics)
    largest = attacks[attacks["rows"] == attacks.groupby(_KEY)["rows"].transform("max")].drop_duplicates(_KEY)
    descending = _all_results(measures, attacks, others).sort_values("value", ascending=False, kind="stable")
    highest = descending.drop_duplicates(_KEY).rename(columns={"value": "highest", "how": "highest_how"})
    rows = largest.merge(highest, on=_KEY, how="left")
    is_higher = rows["highest"].round(1) > rows["value"].round(1).fillna(-1)
    return rows.assign(
        highest=rows["highest"].where(is_higher), highest_how=rows["highest_how"].where(is_higher, "")
    )
