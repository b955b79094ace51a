"""Tables of the measures that dpsize adds to the paper's, each with its 95% interval."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, VARIANT_FLAGS, split_flags
from dpsize_lib.analysis.measures import select
from dpsize_lib.attacks.catalogue import INFERRING
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.formats.table import Cell, Table, fixed
from dpsize_lib.report.tables.scores import labelled, marks

ATTACKERS = {name: name for name in INFERRING} | {f"pooled_{name}": f"{name}, pooling" for name in INFERRING}
_GROUPS_SHOWN = 12


def ranged(value: float, low: float, high: float, decimals: int = 1) -> str:
    if math.isnan(value):
        return "n/a"
    ends = f"{fixed(low, decimals)} to {fixed(high, decimals)}" if math.isfinite(high - low) else "unbounded"
    return f"{fixed(value, decimals)} ({ends})"


def tidy_measures(measures: pd.DataFrame) -> pd.DataFrame:
    rows = measures[measures["group"] == ""]
    return labelled(rows.drop(columns=["group", "draws"]).astype({"units": "Int64"}))


def measure_cell(row: Any) -> Cell | str:
    if row is None:
        return ""
    flags, is_gain = split_flags(row.flags), row.metric.startswith("gamma")
    text = ranged(row.value, row.low, row.high, 2 if is_gain else 1)
    return Cell(
        "not measurable" if is_gain and "not_measurable" in flags else text,
        marks=marks(flags, of_variant=False),
    )


def lead_cells(row: Any) -> list[Cell | str]:
    return [
        row.dataset,
        Cell(row.variant, marks=marks(split_flags(row.flags), of_variant=True)),
        f"{row.rows:,}",
    ]


def flag_notes(rows: pd.DataFrame, only: Sequence[str] = tuple(FLAGS)) -> list[str]:
    return [FLAGS[name].footnote for name in split_flags(*rows["flags"]) if name in only]


def by_variant(rows: pd.DataFrame) -> pd.DataFrame:
    order = rows.groupby(["dataset", "variant"], sort=False).ngroup()
    return rows.assign(dataset_order=pd.factorize(rows["dataset"])[0], order=order).sort_values(
        ["dataset_order", "order"], kind="stable"
    )[list(rows)]


def _wide(title: str, measures: pd.DataFrame, columns: Mapping[str, str], notes: Sequence[str]) -> Table:
    """A row per variant and size, and a column for each of those metrics that were measured."""
    found = by_variant(select(measures, *columns))
    present = [metric for metric in columns if metric in set(found["metric"])]
    rows = []
    for _, some in found.groupby(["dataset", "variant", "split"], sort=False):
        cells = {row.metric: row for row in some.itertuples()}
        rows.append(
            [
                *lead_cells(next(iter(cells.values()))),
                *(measure_cell(cells.get(metric)) for metric in present),
            ]
        )
    header = ["Dataset", "Variant", "Rows", *(columns[metric] for metric in present)]
    return Table(title, tidy_measures(found), header, rows, [*notes, *flag_notes(found)], text_columns=2)


def summary_table(measures: pd.DataFrame, settings: AnalysisSettings) -> Table:
    columns = {
        "utility": "Utility",
        "utility_on_original": "Tested on originals",
        "strongest": "Strongest attacker",
        "pooled": f"Pooling {settings.pool_texts} texts",
        "gamma_strongest": "Gamma, strongest",
    }
    notes = [
        "Accuracy in percent, with 95% intervals. Utility models are trained on the variant. The strongest "
        "attacker is the best of all classifiers, static and adaptive, of the informed one if it was tried, "
        "and of a guess."
    ]
    return _wide("Utility against the strongest attacker", measures, columns, notes)


def neighbor_table(measures: pd.DataFrame, settings: AnalysisSettings) -> Table:
    columns = {
        "reid_1": "Found first (%)",
        "reid_10": "Among 10 (%)",
        "nn_fixed_pool": f"Rank among {settings.pool_rows:,}",
        "nn_vs_chance": "Share of chance (%)",
    }
    notes = [
        "Someone who holds an original searches the sample's rewrites for its own. The first two fall as the "
        "pool grows; the last two do not depend on its size, and their chance is "
        f"{(settings.pool_rows + 1) / 2:g} and 100."
    ]
    return _wide("Re-identification by nearest neighbours", measures, columns, notes)


def attacker_table(measures: pd.DataFrame) -> Table:
    found = by_variant(measures[measures["metric"].isin(list(ATTACKERS))])
    rows = [
        [
            *lead_cells(row)[:2],
            f"{row.classifier} {ATTACKERS[row.metric]}".strip(),
            *(f"{row.rows:,}", f"{row.units:,.0f}", measure_cell(row), fixed(row.chance, 1)),
            ranged(row.advantage, row.advantage_low, row.advantage_high),
        ]
        for row in found.itertuples()
    ]
    notes = [
        "Accuracy in percent, with 95% intervals. Chance is always naming the most frequent class, and the "
        "advantage is the lead over that, in points. Tested on: validation texts, or pools of them.",
        *flag_notes(found),
    ]
    header = ["Dataset", "Variant", "Attacker", "Rows", "Tested on", "Accuracy", "Chance", "Advantage"]
    return Table("Every attacker against chance", tidy_measures(found), header, rows, notes, text_columns=3)


def group_table(measures: pd.DataFrame, named: bool = True) -> Table:
    """The CSV has every group and size. The other forms show those that fare worst at the largest."""
    found = select(measures, "utility_group")
    keys = ["dataset", "split", "group"]
    before = found[found["variant"] == "original"][[*keys, "value"]].rename(columns={"value": "original"})
    found = by_variant(found[found["variant"] != "original"].merge(before, on=keys))
    largest = found[found["rows"] == found.groupby(["dataset", "variant"])["rows"].transform("max")]
    if not named:
        numbers = largest.groupby("dataset")["group"].transform(lambda names: pd.factorize(names)[0] + 1)
        largest = largest.assign(group=[f"group {number}" for number in numbers])
    rows = [
        [
            *lead_cells(row)[:2],
            row.group,
            f"{row.units:,.0f}",
            fixed(row.original, 1),
            ranged(row.value, row.low, row.high),
        ]
        for _, some in largest.groupby(["dataset", "variant"], sort=False)
        for row in some.nsmallest(_GROUPS_SHOWN, "value").itertuples()
    ]
    notes = [
        f"At the largest size, for up to {_GROUPS_SHOWN} groups with the lowest utility; the CSV has all. "
        "Among many small groups, some are lowest by chance.",
        *flag_notes(found, VARIANT_FLAGS),
    ]
    data = labelled(
        found[["dataset", "split", "variant", "group", "units", "value", "low", "high", "original"]]
    )
    header = ["Dataset", "Variant", "Group", "Tested on", "Without rewriting", "Utility"]
    return Table(
        "Utility by attribute group", data.astype({"units": int}), header, rows, notes, text_columns=3
    )
