"""The paper's numbered tables, and the comparison of a run with what was published."""

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, split_flags
from dpsize_lib.analysis.observations import headline, observations
from dpsize_lib.analysis.published import compare_with_published
from dpsize_lib.config import number_label
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.formats.table import Cell, Table, fixed
from dpsize_lib.report.tables.cells import Cells, marks, with_number_labels
from dpsize_lib.report.tables.scores import METRICS, score_table
from dpsize_lib.report.tables.statistics import Statistics

_TITLES = {
    "table1": "Utility on AG News and MNLI",
    "table2": "Utility and privacy on Trustpilot and Yelp",
    "table3": "Utility and privacy on Twitter",
}


def paper_table(
    name: str, scores: pd.DataFrame, analysis: AnalysisSettings, measures: pd.DataFrame | None = None
) -> Table:
    """Return one of "table1" to "table5", from the scores of that table's datasets."""
    if name == "table1":
        scores = scores[scores["metric"] == "utility"]
    if name in _TITLES:
        return score_table(scores, _TITLES[name], measures)
    statistics = Statistics.of(observations(scores, analysis))
    return statistics.regression_table() if name == "table4" else statistics.dunn_table()


def _largest_difference(cells: pd.DataFrame, decimals: int) -> str:
    """Return the difference that is furthest from 0, with its variant and size, or nothing if none exists."""
    differences = cells["difference"].dropna()
    if differences.empty:
        return ""
    cell = cells.loc[differences.abs().idxmax()]
    variant = cell["mechanism"]
    if pd.notna(cell["epsilon"]):
        variant += f"-{number_label(cell['epsilon'])}"
    return f"{fixed(cell['difference'], decimals)} ({variant}, {cell['split']:g})"


def comparison_table(scores: pd.DataFrame) -> Table:
    """Return a run's differences from the paper for each dataset and metric. The CSV has every cell."""
    cells = compare_with_published(headline(scores))
    rows: list[Cells] = []
    for (dataset, metric), group in cells.groupby(["dataset", "metric"], sort=False):
        heading, decimals = METRICS[metric]
        differences = group["difference"].dropna()
        rows.append(
            [
                dataset,
                Cell(heading, marks=marks(split_flags(*group["flags"].dropna()))),
                f"{len(differences)} of {len(group)}",
                fixed(differences.mean(), decimals),
                fixed(differences.abs().mean(), decimals),
                _largest_difference(group, decimals),
            ]
        )
    flags = [FLAGS[name] for name in split_flags(*cells["flags"].dropna())]
    notes = [f"({flag.mark}) In some cells, {flag.meaning}." for flag in flags]
    header = ["Dataset", "Metric", "Cells compared", "Mean difference", "Mean absolute", "Largest"]
    data = with_number_labels(cells)
    without_rows = "No score of this run has a published counterpart."
    title = "This run less the published values"
    return Table(title, data, header, rows, notes, text_columns=2, without_rows=without_rows)
