"""The table of the attacks by the length of the text."""

import pandas as pd

from dpsize_lib.analysis.lengths import GROUPS, HEADINGS, SUFFIX
from dpsize_lib.analysis.selection import at_each_variants_largest_size, by_metric
from dpsize_lib.formats.table import Table
from dpsize_lib.report.tables.cells import (
    flag_notes,
    grouped_by_variant,
    measure_cell,
    name_cells,
    with_number_labels,
)


def length_table(measures: pd.DataFrame) -> Table:
    """Return a row for each variant and group of lengths, and a column for each attack that was run."""
    by_length = measures[measures["metric"].str.endswith(SUFFIX)]
    by_length = grouped_by_variant(by_length.assign(metric=by_length["metric"].str.removesuffix(SUFFIX)))
    largest = at_each_variants_largest_size(by_length)
    metrics = [metric for metric in HEADINGS if metric in set(largest["metric"])]
    rows = []
    for _, variant_rows in largest.groupby(["dataset", "variant"], sort=False):
        for group in GROUPS:
            row_of = by_metric(variant_rows[variant_rows["group"] == group])
            if not row_of:
                continue
            first = next(iter(row_of.values()))
            cells = [measure_cell(row_of.get(metric)) for metric in metrics]
            rows.append([*name_cells(first), group, *cells])
    notes = [
        "In percent, with 95% intervals, at the largest size; tables/by_length.csv has all sizes and the "
        "number of texts. The length is that of the original. Found first: a search by meaning puts the "
        "right text first. Each group is searched for among all texts.",
        *flag_notes(largest),
    ]
    header = ["Dataset", "Variant", "Length", *(HEADINGS[metric] for metric in metrics)]
    columns = ["dataset", "split", "variant", "metric", "group", "units", "value", "low", "high", "attacker"]
    data = with_number_labels(by_length[columns]).astype({"units": int})
    return Table("Attacks by length of the text", data, header, rows, notes, text_columns=3)
