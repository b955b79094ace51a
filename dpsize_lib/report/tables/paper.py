"""The paper's numbered tables, and the comparison of a run with what was published."""

from dataclasses import replace

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, split_flags
from dpsize_lib.analysis.observations import headline, observations
from dpsize_lib.analysis.published import compare_with_published
from dpsize_lib.config import number_label
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.formats.table import Cell, Table, fixed
from dpsize_lib.report.tables.scores import METRICS, labelled, score_table
from dpsize_lib.report.tables.statistics import Statistics

_TITLES = {
    "table1": "Utility on AG News and MNLI",
    "table2": "Utility and privacy on Trustpilot and Yelp",
    "table3": "Utility and privacy on Twitter",
}


def paper_table(name: str, scores: pd.DataFrame, analysis: AnalysisSettings) -> Table:
    """`scores` holds the datasets of that table."""
    if name in _TITLES:
        return score_table(
            scores[scores["metric"] == "utility"] if name == "table1" else scores, _TITLES[name]
        )
    statistics = Statistics.of(observations(scores, analysis))
    return statistics.regression_table() if name == "table4" else statistics.dunn_table()


def comparison_table(scores: pd.DataFrame) -> Table:
    """The CSV form has every cell; the others sum them up per dataset and metric."""
    cells = compare_with_published(headline(scores))
    rows: list[list[Cell | str]] = []
    for (dataset, metric), group in cells.groupby(["dataset", "metric"], sort=False):
        name, decimals = METRICS[metric]
        gaps = group["difference"].dropna()
        marks = ",".join(FLAGS[flag].mark for flag in split_flags(*group["flags"].dropna()))
        worst = ""
        if len(gaps):
            cell = group.loc[gaps.abs().idxmax()]
            budget = "" if pd.isna(cell["epsilon"]) else f"-{number_label(cell['epsilon'])}"
            worst = f"{fixed(cell['difference'], decimals)} ({cell['mechanism']}{budget}, {cell['split']:g})"
        means = (fixed(gaps.mean(), decimals), fixed(gaps.abs().mean(), decimals))
        rows.append([dataset, Cell(name, marks=marks), f"{len(gaps)} of {len(group)}", *means, worst])
    header = ["Dataset", "Metric", "Cells compared", "Mean difference", "Mean absolute", "Largest"]
    table = Table("This run less the published values", labelled(cells), header, rows, text_columns=2)
    flags = split_flags(*cells["flags"].dropna())
    return replace(
        table, notes=[f"({FLAGS[flag].mark}) In some cells, {FLAGS[flag].meaning}." for flag in flags]
    )
