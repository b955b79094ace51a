"""The table of the attacks that a study chooses, but for those that predict the attribute."""

import pandas as pd

from dpsize_lib.analysis.selection import select
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.formats.table import Table, fixed
from dpsize_lib.report.tables.cells import (
    fixed_or_blank,
    flag_notes,
    grouped_by_variant,
    measure_cell,
    name_cells,
)
from dpsize_lib.report.tables.measures import tidy_measures

_ATTACKS = sorted(
    (attack for attack in OPTIONAL.values() if not attack.infers), key=lambda attack: attack.on_original
)
"""Leakage, which builds on the others, comes last."""
_HEADINGS = {metric: heading for attack in _ATTACKS for metric, heading in attack.metrics.items()}
_KEY = ["dataset", "variant", "split", "metric"]


def worst_cases(measures: pd.DataFrame) -> pd.DataFrame:
    """Return each metric of each variant at the size where it is highest, with its `ceiling` if any."""
    ceilings = measures[measures["metric"].str.endswith("_ceiling")]
    ceilings = ceilings.assign(
        metric=ceilings["metric"].str.removesuffix("_ceiling"), ceiling=ceilings["value"]
    )
    attacks = select(measures, *_HEADINGS).merge(ceilings[[*_KEY, "ceiling"]], on=_KEY, how="left")
    descending = attacks.sort_values(["value", "rows"], ascending=False)
    highest = descending.drop_duplicates(["dataset", "variant", "metric"])

    variant_order = attacks.groupby(["dataset", "variant"], sort=False).ngroup()
    metric_order = attacks["metric"].map(list(_HEADINGS).index).astype(int)
    order = variant_order * len(_HEADINGS) + metric_order
    return highest.loc[order[highest.index].sort_values().index]


def _notes(worst: pd.DataFrame) -> list[str]:
    """Return how to read the table, what each attack knows, and what was not tried."""
    notes = [
        "In percent, with 95% intervals, at the size where the attack does best; tables/attacks.csv has all "
        "sizes. The truth lies between the best attack and the ceiling, which is what the guarantee allows. "
        "Here a person means one attribute value. Precision: how often the attacker is right when it names "
        "the most exposed person."
    ]
    for (metric, methods), rows in worst.groupby(["metric", "not_tried"], sort=False):
        if methods:
            variants = ", ".join(rows["variant"].unique())
            notes.append(f"{_HEADINGS[metric]}, not tried against {variants}: {methods}.")
    tried = [attack for attack in _ATTACKS if worst["metric"].isin(list(attack.metrics)).any()]
    notes += [f"What the {attack.name} attack knows: {attack.knows}" for attack in tried]
    notes += [f"The {attack.name} attack was not tried." for attack in _ATTACKS if attack not in tried]
    return notes + flag_notes(worst)


def attack_table(measures: pd.DataFrame) -> Table:
    """Return each attack on the text at its best, between chance and the guarantee's ceiling."""
    worst = worst_cases(measures)
    rows = [
        [
            *name_cells(row),
            _HEADINGS[row.metric],
            row.attacker,
            f"{row.rows:,}",
            fixed(row.chance, 1),
            measure_cell(row),
            fixed_or_blank(row.ceiling, 1),
            fixed_or_blank(row.precision, 1),
        ]
        for row in worst.itertuples()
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
    return Table("Attacks on the text", data, header, rows, _notes(worst), text_columns=4)
