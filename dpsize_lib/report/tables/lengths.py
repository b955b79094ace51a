"""The table of the attacks by the length of the text."""

from typing import Any

import pandas as pd

from dpsize_lib.analysis import lengths
from dpsize_lib.analysis.headlines import headline_attacks
from dpsize_lib.formats.table import Advice, Table
from dpsize_lib.report.tables.cells import (
    HEADINGS,
    flag_notes,
    grouped_by_variant,
    highest_notes,
    measure_cell,
    name_cells,
    with_highest,
    with_number_labels,
)


def length_table(measures: pd.DataFrame) -> Table:
    """Return a row for each variant and group of lengths, and a column for each attack that was run."""
    by_length = measures[measures["metric"].str.endswith(lengths.SUFFIX)]
    by_length = by_length.assign(metric=by_length["metric"].str.removesuffix(lengths.SUFFIX))
    by_length = grouped_by_variant(by_length)
    largest = headline_attacks(by_length, list(lengths.HEADINGS))
    metrics = [metric for metric in lengths.HEADINGS if metric in set(largest["metric"])]
    attacks_of: dict[tuple[str, str], list[Any]] = {}
    for row in largest.itertuples():
        attacks_of.setdefault((row.dataset, row.variant), []).append(row)
    rows = []
    for attacks in attacks_of.values():
        for group in lengths.GROUPS:
            in_group = [row for row in attacks if row.group == group]
            if not in_group:
                continue
            cells = {
                row.metric: with_highest(measure_cell(row), row.highest, row.highest_how) for row in in_group
            }
            first = in_group[0]
            rows.append(
                [*name_cells(first), group, f"{first.rows:,}", *(cells.get(metric, "") for metric in metrics)]
            )
    notes = [
        "In percent, with 95% intervals, at the largest size. The length is that of the original. Found "
        "first: a search by meaning puts the right text first. Each group is searched for among all texts.",
        Advice("tables/by_length.csv has all sizes and the number of texts."),
        *highest_notes(rows),
        *flag_notes(largest),
    ]
    header = ["Dataset", "Variant", "Length", "Rows", *(HEADINGS[metric] for metric in metrics)]
    columns = ["dataset", "split", "variant", "metric", "group", "units", "value", "low", "high", "attacker"]
    data = with_number_labels(by_length[columns]).astype({"units": int})
    without_rows = "No attack was run on texts from more than one group of lengths."
    return Table(
        "Attacks by length of the text", data, header, rows, notes, text_columns=3, without_rows=without_rows
    )
