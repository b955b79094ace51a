"""Tables of the measures that dpsize adds to the paper's, each with its 95% interval."""

from collections.abc import Container, Mapping
from dataclasses import replace

import pandas as pd

from dpsize_lib.analysis.flags import VARIANT_FLAGS
from dpsize_lib.analysis.selection import MeasureRow, at_each_variants_largest_size, select
from dpsize_lib.attacks.catalogue import INFERRING
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.formats.table import Advice, Table, fixed
from dpsize_lib.report.tables.cells import (
    HEADINGS,
    flag_notes,
    grouped_by_variant,
    measure_cell,
    name_cells,
    with_interval,
    with_number_labels,
)
from dpsize_lib.store.paths import ORIGINAL

_ATTACKERS = {name: name for name in INFERRING} | {f"pooled_{name}": f"{name}, pooling" for name in INFERRING}
_GROUPS_SHOWN = 12


def tidy_measures(measures: pd.DataFrame) -> pd.DataFrame:
    """Return the measures for a CSV file: without their draws, and without those of single groups."""
    rows = measures[measures["group"] == ""]
    return with_number_labels(rows.drop(columns=["group", "draws"]).astype({"units": "Int64"}))


def wide_table(
    title: str, measures: pd.DataFrame, headings: Mapping[str, str], note: str, exact: Container[str] = ()
) -> Table:
    """Return a row per variant and size, and a column for each metric in `headings` that was measured.

    The `exact` metrics have no interval.
    """
    chosen = grouped_by_variant(select(measures, *headings))
    metrics = [metric for metric in headings if metric in set(chosen["metric"])]
    sizes: dict[tuple[str, str, float], dict[str, MeasureRow]] = {}
    for measure in chosen.itertuples():
        sizes.setdefault((measure.dataset, measure.variant, measure.split), {})[measure.metric] = measure
    rows = []
    for row_of in sizes.values():
        first = next(iter(row_of.values()))
        cells = []
        for metric in metrics:
            row = row_of.get(metric)
            cells.append(fixed(row.value, 1) if row and metric in exact else measure_cell(row))
        rows.append([*name_cells(first), f"{first.rows:,}", *cells])
    header = ["Dataset", "Variant", "Rows", *(headings[metric] for metric in metrics)]
    return Table(title, tidy_measures(chosen), header, rows, [note, *flag_notes(chosen)], text_columns=2)


def summary_table(measures: pd.DataFrame, settings: AnalysisSettings) -> Table:
    """Return utility, the strongest attacker and their gamma, for each variant and size."""
    headings = {
        "utility": HEADINGS["utility"],
        "utility_on_original": HEADINGS["utility_on_original"],
        "strongest": HEADINGS["strongest"],
        "pooled": f"Pooling {settings.pool_texts} texts",
        "gamma_strongest": HEADINGS["gamma_strongest"],
    }
    note = (
        "Accuracy in percent, with 95% intervals. Utility models are trained on the variant, and tested on "
        "it or on real text. The strongest attacker sees one text and no other column. It is the best of all "
        "classifiers, static and adaptive, of the informed one if it was tried, and of a guess."
    )
    return wide_table("Utility against the strongest attacker", measures, headings, note)


def neighbor_table(measures: pd.DataFrame, settings: AnalysisSettings) -> Table:
    """Return how well a search by meaning finds an original's rewrite, for each variant and size."""
    headings = {
        "reid_1": f"{HEADINGS['reid_1']} (%)",
        "reid_10": "Among 10 (%)",
        "nn_fixed_pool": f"Rank among {settings.pool_rows:,}",
        "nn_vs_chance": "Share of chance (%)",
    }
    note = (
        "Someone who holds an original searches the sample's rewrites for its own. The first two fall as the "
        "pool grows; the last two do not depend on its size, and their chance is "
        f"{(settings.pool_rows + 1) / 2:g} and 100."
    )
    table = wide_table("Re-identification by nearest neighbours", measures, headings, note)
    return replace(table, without_rows="No rewrites were searched by meaning.")


def attacker_table(measures: pd.DataFrame) -> Table:
    """Return each classifier's attackers of the attribute, with their lead over a guess."""
    attackers = grouped_by_variant(measures[measures["metric"].isin(list(_ATTACKERS))])
    rows = [
        [
            *name_cells(row),
            f"{row.classifier} {_ATTACKERS[row.metric]}".strip(),
            f"{row.rows:,}",
            f"{row.units:,.0f}",
            measure_cell(row),
            fixed(row.chance, 1),
            with_interval(row.advantage, row.advantage_low, row.advantage_high),
        ]
        for row in attackers.itertuples()
    ]
    notes = [
        "Accuracy in percent, with 95% intervals. Chance is always naming the most frequent class, and the "
        "advantage is the lead over that, in points. Tested on: validation texts, or pools of them.",
        *flag_notes(attackers),
    ]
    header = ["Dataset", "Variant", "Attacker", "Rows", "Tested on", "Accuracy", "Chance", "Advantage"]
    data = tidy_measures(attackers)
    without_rows = "No attacker of an attribute was trained."
    return Table(
        "Every attacker against chance", data, header, rows, notes, text_columns=3, without_rows=without_rows
    )


def _groups_beside_original(measures: pd.DataFrame) -> pd.DataFrame:
    """Return each group's utility on rewrites, with that on original text in the column `original`."""
    groups = select(measures, "utility_group")
    keys = ["dataset", "split", "group"]
    is_original = groups["variant"] == ORIGINAL
    originals = groups[is_original][[*keys, "value"]].rename(columns={"value": "original"})
    return grouped_by_variant(groups[~is_original].merge(originals, on=keys))


def group_table(measures: pd.DataFrame, named: bool = True) -> Table:
    """Return the utility for the values of the attribute that fare worst at the largest size.

    The CSV has every group and size. Unless `named`, the other forms give a group's number for its name.
    """
    groups = _groups_beside_original(measures)
    largest = at_each_variants_largest_size(groups)
    if not named:
        numbers = largest.groupby("dataset")["group"].transform(lambda names: pd.factorize(names)[0] + 1)
        largest = largest.assign(group=[f"group {number}" for number in numbers])
    rows = []
    for _, variant_groups in largest.groupby(["dataset", "variant"], sort=False):
        for row in variant_groups.nsmallest(_GROUPS_SHOWN, "value").itertuples():
            utility = with_interval(row.value, row.low, row.high)
            rows.append([*name_cells(row), row.group, f"{row.units:,.0f}", fixed(row.original, 1), utility])
    notes = [
        f"At the largest size, for up to {_GROUPS_SHOWN} groups with the lowest utility. Among many small "
        "groups, some are lowest by chance.",
        Advice("tables/groups.csv has all groups and sizes."),
        *flag_notes(groups, VARIANT_FLAGS),
    ]
    columns = ["dataset", "split", "variant", "group", "units", "value", "low", "high", "original"]
    data = with_number_labels(groups[columns]).astype({"units": int})
    header = ["Dataset", "Variant", "Group", "Tested on", "Without rewriting", "Utility"]
    without_rows = "No dataset that was rewritten has both a label and an attribute."
    return Table(
        "Utility by attribute group", data, header, rows, notes, text_columns=3, without_rows=without_rows
    )
