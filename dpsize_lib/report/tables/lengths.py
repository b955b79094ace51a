"""The table of the attacks by the length of the text."""

import pandas as pd

from dpsize_lib.analysis.lengths import GROUPS, HEADINGS, SUFFIX
from dpsize_lib.formats.table import Table
from dpsize_lib.report.tables.measures import by_variant, flag_notes, lead_cells, measure_cell
from dpsize_lib.report.tables.scores import labelled


def length_table(measures: pd.DataFrame) -> Table:
    found = measures[measures["metric"].str.endswith(SUFFIX)]
    found = by_variant(found.assign(metric=found["metric"].str.removesuffix(SUFFIX)))
    largest = found[found["rows"] == found.groupby(["dataset", "variant"])["rows"].transform("max")]
    present, rows = [metric for metric in HEADINGS if metric in set(largest["metric"])], []
    for _, line in largest.groupby(["dataset", "variant"], sort=False):
        for group in (group for group in GROUPS if group in set(line["group"])):
            cells = {row.metric: row for row in line[line["group"] == group].itertuples()}
            lead = lead_cells(next(iter(cells.values())))[:2]
            rows.append([*lead, group, *(measure_cell(cells.get(metric)) for metric in present)])
    notes = [
        "In percent, with 95% intervals, at the largest size; tables/by_length.csv has all sizes and the "
        "number of texts. The length is that of the original. Found first: a search by meaning puts the "
        "right text first. Each group is searched for among all texts.",
        *flag_notes(largest),
    ]
    columns = ["dataset", "split", "variant", "metric", "group", "units", "value", "low", "high", "attacker"]
    header = ["Dataset", "Variant", "Length", *map(HEADINGS.__getitem__, present)]
    data = labelled(found[columns]).astype({"units": int})
    return Table("Attacks by length of the text", data, header, rows, notes, text_columns=3)
