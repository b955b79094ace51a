"""The table of the attacks that a study chooses, but for those that predict the attribute."""

import pandas as pd

from dpsize_lib.analysis.measures import select
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.formats.table import Table, fixed
from dpsize_lib.report.tables.measures import by_variant, flag_notes, lead_cells, measure_cell, tidy_measures

_KINDS = sorted((kind for kind in OPTIONAL.values() if not kind.infers), key=lambda kind: kind.on_original)
"""Leakage, which builds on the others, comes last."""
_HEADINGS = {metric: heading for kind in _KINDS for metric, heading in kind.metrics.items()}
_CELL = ["dataset", "variant", "split", "metric"]


def worst_cases(measures: pd.DataFrame) -> pd.DataFrame:
    """Each metric of each variant at the size where it is highest, with its `ceiling` if it has one."""
    ceilings = measures[measures["metric"].str.endswith("_ceiling")]
    ceilings = ceilings.assign(
        metric=ceilings["metric"].str.removesuffix("_ceiling"), ceiling=ceilings["value"]
    )
    found = select(measures, *_HEADINGS).merge(ceilings[[*_CELL, "ceiling"]], on=_CELL, how="left")
    highest = found.sort_values(["value", "rows"], ascending=False).drop_duplicates(
        ["dataset", "variant", "metric"]
    )
    order = found.groupby(["dataset", "variant"], sort=False).ngroup() * len(_HEADINGS)
    order += found["metric"].map(list(_HEADINGS).index).astype(int)
    return highest.loc[order[highest.index].sort_values().index]


def attack_table(measures: pd.DataFrame) -> Table:
    found = worst_cases(measures)
    rows = [
        [
            *(*lead_cells(row)[:2], _HEADINGS[row.metric], row.attacker, f"{row.rows:,}"),
            *(fixed(row.chance, 1), measure_cell(row)),
            *("" if pd.isna(value) else fixed(value, 1) for value in (row.ceiling, row.precision)),
        ]
        for row in found.itertuples()
    ]
    tried = [kind for kind in _KINDS if found["metric"].isin(list(kind.metrics)).any()]
    notes = [
        "In percent, with 95% intervals, at the size where the attack does best; tables/attacks.csv has all "
        "sizes. The truth lies between the best attack and the ceiling, which is what the guarantee allows. "
        "Here a person means one attribute value. Precision: how often the attacker is right when it names "
        "the most exposed person.",
        *(
            f"{_HEADINGS[str(metric)]}, not tried against {', '.join(some['variant'].unique())}: {methods}."
            for (metric, methods), some in found.groupby(["metric", "not_tried"], sort=False)
            if methods
        ),
        *(f"What the {kind.name} attack knows: {kind.knows}" for kind in tried),
        *(f"The {kind.name} attack was not tried." for kind in _KINDS if kind not in tried),
        *flag_notes(found),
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
    data = by_variant(select(measures, *_HEADINGS, *(f"{metric}_ceiling" for metric in _HEADINGS)))
    return Table("Attacks on the text", tidy_measures(data), header, rows, notes, text_columns=4)
