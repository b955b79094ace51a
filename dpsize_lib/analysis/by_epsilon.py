"""All mechanisms on one scale: each variant's results beside its true epsilon per document."""

import math
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from dpsize_lib.analysis.headlines import headline_attacks
from dpsize_lib.analysis.selection import utility_rows
from dpsize_lib.analysis.trade_offs import refuted_by_linkage
from dpsize_lib.store.paths import ORIGINAL

_KEY = ["dataset", "variant"]
ATTACKS = ("linked", "words_recovered", "strongest")


def _named(rows: pd.DataFrame, metric: str, further_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Return each variant's value, interval and further columns, under names that begin with the metric."""
    names = {"value": metric} | {column: f"{metric}_{column}" for column in ["low", "high", *further_columns]}
    return rows.set_index(_KEY)[list(names)].rename(columns=names)


def _in_order_of_epsilon(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort each dataset's variants by their epsilon, with the controls and then the original text last."""
    keys = rows.assign(
        dataset=pd.factorize(rows["dataset"])[0],
        is_control=rows["flags"].str.contains("control"),
        is_original=rows["variant"] == ORIGINAL,
    )
    order = keys.sort_values(["dataset", "is_original", "is_control", "epsilon_per_document"]).index
    return rows.loc[order]


def by_epsilon(
    measures: pd.DataFrame,
    guarantees: pd.DataFrame | None,
    cosines: Mapping[tuple[str, str], float],
    refuted: Collection[str] = (),
    yardsticks: Collection[str] = (),
    whole_file: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return a row for each dataset and variant, with its utility and its attacks at the largest size.

    A refuted guarantee counts as none. `yardsticks` are the variants that scrub, which all others are held
    against. `whole_file` has the further attacks that `headline_attacks` takes.
    """
    ascending = utility_rows(measures).sort_values("rows", kind="stable")
    largest = ascending.drop_duplicates(_KEY, keep="last")
    variants = measures[_KEY].drop_duplicates().merge(largest)
    keys = zip(variants["dataset"], variants["variant"], strict=True)
    rows = variants[[*_KEY, "mechanism", "rows", "chance", "flags", "epsilon"]].assign(
        refuted=variants["variant"].isin([*refuted, *refuted_by_linkage(measures)]),
        scrub=variants["variant"].isin(list(yardsticks)),
        cosine=[cosines.get(key, math.nan) for key in keys],
    )

    for column in ("epsilon_per_document", "delta"):
        if guarantees is None:
            rows[column] = math.nan
        else:
            rows[column] = rows["variant"].map(guarantees.set_index("variant")[column])
    rows.loc[rows["refuted"] | (rows["variant"] == ORIGINAL), "epsilon_per_document"] = math.inf

    rows = rows.join(_named(largest, "utility"), on=_KEY)
    attacks = headline_attacks(measures, ATTACKS, whole_file)
    for attack in ATTACKS:
        results = attacks[attacks["metric"] == attack]
        rows = rows.join(_named(results, attack, ["highest", "highest_how"]), on=_KEY)

    scrubbed = rows[rows["scrub"]].drop_duplicates("dataset").set_index("dataset")
    for metric in ("utility", "linked"):
        rows[f"{metric}_less_scrub"] = rows[metric] - rows["dataset"].map(scrubbed[metric].to_dict())
    return _in_order_of_epsilon(rows)
