"""The table of the attacks that a study chooses, but for those that predict the attribute."""

import pandas as pd

from dpsize_lib.analysis.headlines import headline_attacks
from dpsize_lib.analysis.selection import select
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.formats.table import Advice, Table, fixed
from dpsize_lib.report.tables.cells import (
    HEADINGS,
    fixed_or_blank,
    flag_notes,
    grouped_by_variant,
    highest_notes,
    measure_cell,
    name_cells,
    with_highest,
)
from dpsize_lib.report.tables.measures import tidy_measures

_ATTACKS = sorted(
    (attack for attack in OPTIONAL.values() if not attack.infers), key=lambda attack: attack.on_original
)
"""Leakage, which builds on the others, comes last."""
_HEADINGS = {
    metric: HEADINGS.get(metric, heading) for attack in _ATTACKS for metric, heading in attack.metrics.items()
}
_KEY = ["dataset", "variant", "split", "metric"]


def text_attacks(measures: pd.DataFrame, whole_file: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return each variant's headline of each attack on the text, with its `ceiling` if it has one."""
    ceilings = measures[measures["metric"].str.endswith("_ceiling")]
    ceilings = ceilings.assign(
        metric=ceilings["metric"].str.removesuffix("_ceiling"), ceiling=ceilings["value"]
    )
    attacks = headline_attacks(measures, list(_HEADINGS), whole_file)
    attacks = attacks.merge(ceilings[[*_KEY, "ceiling"]], on=_KEY, how="left")
    variant_order = attacks.groupby(["dataset", "variant"], sort=False).ngroup()
    metric_order = attacks["metric"].map(list(_HEADINGS).index).astype(int)
    order = variant_order * len(_HEADINGS) + metric_order
    return attacks.loc[order.sort_values().index]


def _notes(attacks: pd.DataFrame) -> list[str]:
    """Return how to read the table, what each attack knows, and what was not tried."""
    notes = [
        "In percent, with 95% intervals, at the largest size. The truth lies between the best attack and the "
        "ceiling, which is what the guarantee allows.",
        Advice("tables/attacks.csv has all sizes."),
    ]
    if attacks["precision"].notna().any():
        notes.append(
            "Here a person means one attribute value. Precision: how often the attacker is right when it "
            "names the most exposed person."
        )
    for (metric, methods), rows in attacks.groupby(["metric", "not_tried"], sort=False):
        if methods:
            variants = ", ".join(rows["variant"].unique())
            notes.append(f"{_HEADINGS[metric]}, not tried against {variants}: {methods}.")
    tried = [attack for attack in _ATTACKS if attacks["metric"].isin(list(attack.metrics)).any()]
    notes += [f"What the {attack.name} attack knows: {attack.knows}" for attack in tried]
    notes += [f"The {attack.name} attack was not tried." for attack in _ATTACKS if attack not in tried]
    return notes


def attack_table(measures: pd.DataFrame, whole_file: pd.DataFrame | None = None) -> Table:
    """Return each attack on the text, between chance and the guarantee's ceiling."""
    attacks = text_attacks(measures, whole_file)
    rows = [
        [
            *name_cells(row),
            _HEADINGS[row.metric],
            row.attacker,
            f"{row.rows:,}",
            fixed(row.chance, 1),
            with_highest(measure_cell(row), row.highest, row.highest_how),
            fixed_or_blank(row.ceiling, 1),
            fixed_or_blank(row.precision, 1),
        ]
        for row in attacks.itertuples()
    ]
    header = [
        "Dataset",
        "Variant",
        "Measure",
        "Best method",
        "Rows",
        "Chance",
        "Best attack",
        "Ceiling",
        "Precision",
    ]
    ceilings = [f"{metric}_ceiling" for metric in _HEADINGS]
    at_all_sizes = grouped_by_variant(select(measures, *_HEADINGS, *ceilings))
    data = tidy_measures(at_all_sizes)
    notes = [*_notes(attacks), *highest_notes(rows), *flag_notes(attacks)]
    without_rows = "No attack on the text was run."
    return Table("Attacks on the text", data, header, rows, notes, text_columns=4, without_rows=without_rows)
