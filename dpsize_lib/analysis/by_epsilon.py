"""All mechanisms on one scale: each variant's results beside its true epsilon per document."""

import math
from collections.abc import Collection, Mapping

import pandas as pd

from dpsize_lib.analysis.measures import select, utility_rows
from dpsize_lib.analysis.trade_offs import above_ceiling

_LINE = ["dataset", "variant"]


def _highest(measures: pd.DataFrame, metric: str, by: str) -> pd.DataFrame:
    rows = select(measures, metric).sort_values(by, ascending=False, kind="stable").drop_duplicates(_LINE)
    ends = {"value": metric, "low": f"{metric}_low", "high": f"{metric}_high"}
    return rows.set_index(_LINE)[list(ends)].rename(columns=ends)


def by_epsilon(
    measures: pd.DataFrame,
    guarantees: pd.DataFrame | None,
    cosines: Mapping[tuple[str, str], float],
    refuted: Collection[str] = (),
    yardsticks: Collection[str] = (),
) -> pd.DataFrame:
    """Utility at the largest size, and each attack at its best. A refuted guarantee counts as none.

    `yardsticks` are the variants that scrub, which all others are held against.
    """
    largest = utility_rows(measures).sort_values("rows", kind="stable")
    lines = measures[_LINE].drop_duplicates().merge(largest.drop_duplicates(_LINE, keep="last"))
    rows = lines[[*_LINE, "mechanism", "rows", "chance", "flags"]].assign(
        refuted=lines["variant"].isin([*refuted, *above_ceiling(measures)]),
        scrub=lines["variant"].isin(list(yardsticks)),
        cosine=[cosines.get(line, math.nan) for line in zip(lines["dataset"], lines["variant"], strict=True)],
    )
    for name in ("epsilon_per_document", "delta"):
        rows[name] = (
            math.nan if guarantees is None else rows["variant"].map(guarantees.set_index("variant")[name])
        )
    rows.loc[rows["refuted"] | (rows["variant"] == "original"), "epsilon_per_document"] = math.inf
    for metric, by in (
        ("utility", "rows"),
        *((one, "value") for one in ("strongest", "linked", "words_recovered")),
    ):
        rows = rows.join(_highest(measures, metric, by), on=_LINE)
    scrubbed = rows[rows["scrub"]].drop_duplicates("dataset").set_index("dataset")
    for metric in ("utility", "linked"):
        rows[f"{metric}_less_scrub"] = rows[metric] - rows["dataset"].map(scrubbed[metric].to_dict())
    order = rows.assign(
        dataset=pd.factorize(rows["dataset"])[0], control=rows["flags"].str.contains("control")
    )
    order["original"] = rows["variant"] == "original"
    return rows.loc[order.sort_values(["dataset", "original", "control", "epsilon_per_document"]).index]
