"""The answer of `dpsize recommend`, in words."""

from collections.abc import Collection, Iterator, Mapping

import pandas as pd

from dpsize_lib.analysis.curves import Curve
from dpsize_lib.analysis.measures import select
from dpsize_lib.analysis.recommend import judged, trade_offs
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.formats.table import Table
from dpsize_lib.report.tables.conclusions import rows_needed
from dpsize_lib.report.tables.measures import ranged


def _table(title: str, rows: pd.DataFrame) -> str:
    cells = [
        [
            *(row.variant, f"{row.rows:,}"),
            ranged(row.utility, row.utility_low, row.utility_high),
            ranged(row.attack, row.attack_low, row.attack_high),
        ]
        for row in rows.itertuples()
    ]
    return Table(title, rows, ["Variant", "Rows", "Utility", "Attack"], cells).markdown()


def recommendation(
    measures: pd.DataFrame,
    limits: tuple[float, float],
    attacker: str,
    guarantees: Mapping[str, str],
    settings: AnalysisSettings,
    refuted: Collection[str] = (),
) -> Iterator[str]:
    """Lines about one dataset. `limits` are the least utility and the most attack."""
    everything, (least, most) = trade_offs(measures, attacker, refuted), limits
    if everything.empty:
        lacking = (
            "too few validation texts per author to pool"
            if len(select(measures, "strongest"))
            else "no attribute"
        )
        yield f"Nothing can be recommended: the dataset has {lacking}, so that attack was not measured."
        return
    rows, wanted = (
        judged(everything, least, most),
        f"utility of at least {least:g}% and an attack of at most {most:g}%",
    )
    met = rows[rows["shortfall"] == 0]
    if rows.empty:
        yield "Nothing can be recommended: no variant is a candidate."
    elif met.empty:
        best, misses = rows.iloc[0], []
        if best["utility_low"] < least:
            misses.append(f"its utility may be {least - best['utility_low']:.2g} points too low")
        if best["attack_high"] > most:
            misses.append(f"its attack may be {best['attack_high'] - most:.2g} points too high")
        yield f"No variant and size has {wanted} at the cautious ends of the 95% intervals.\n"
        yield _table("Closest, and not recommended", rows.head(1))
        yield f"{best['variant']} comes closest: {' and '.join(misses)}."
        utility = select(measures[measures["variant"] == best["variant"]], "utility")
        needed = Curve.fit(utility, settings.backtest_error).rows_for(least)
        if needed["status"] == "extrapolated":
            yield (
                f"It would reach that utility at about {rows_needed(needed)} rows, where attackers learn "
                "more too."
            )
    else:
        yield f"These have {wanted} at the cautious ends of the 95% intervals. The lowest attack is first.\n"
        yield _table("Recommended", met)
        yield from (f"{name}: {guarantees[name]}" for name in met["variant"].unique())
        for name, some in met.groupby("variant", sort=False):
            larger = rows[
                (rows["variant"] == name) & (rows["rows"] > some["rows"].min()) & (rows["attack_high"] > most)
            ]
            if len(larger):
                yield (
                    f"{name} holds only against an attacker with so few rows; it fails at "
                    f"{larger['rows'].min():,}."
                )
        pooling = trade_offs(measures, "pooled").merge(met.head(1)[["variant", "split"]])
        for row in pooling.itertuples() if attacker != "pooled" else ():
            yield (
                f"Against the first, an attacker who pools {settings.pool_texts} texts by one author or "
                f"group gets {ranged(row.attack, row.attack_low, row.attack_high)}. Use --attacker pooled if "
                "texts can be linked."
            )
        for row in select(measures, "reid_1").merge(met.head(1)[["variant", "split"]]).itertuples():
            yield (
                "Someone who holds an original finds the first one's rewrite of it in "
                f"{ranged(row.value, row.low, row.high)} percent of cases."
            )
    barred = everything[~everything["barred"].isin(["", "not rewritten"])]
    for reason, some in barred.groupby("barred", sort=False):
        partly = some["variant"].isin(rows["variant"]).any()
        yield (
            f"Not considered{' at some sizes' * bool(partly)} ({reason}): "
            f"{', '.join(some['variant'].unique())}."
        )
