"""Tables that check the paper's numbers against each other."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import pandas as pd

from dpsize_lib.analysis.files import Row
from dpsize_lib.analysis.observations import observations
from dpsize_lib.analysis.published import (
    BASELINES,
    KEY,
    RANK_CAP,
    TOLERANCE,
    inconsistent_cells,
    published_statistics,
    recomputed,
)
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.formats.table import Table, fixed, p_value
from dpsize_lib.jobs.summaries import PAPER_TABLES
from dpsize_lib.metrics.ranks import chance_rank
from dpsize_lib.report.tables.cells import with_number_labels
from dpsize_lib.report.tables.paper import paper_table
from dpsize_lib.report.tables.statistics import Statistics


def _plain_cell(value: object, digits: int) -> str:
    """Return a value as text. A float keeps so many significant digits."""
    if pd.isna(value):
        return ""
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def _plain_table(
    title: str, frame: pd.DataFrame, notes: Sequence[str] = (), text_columns: int = 1, digits: int = 4
) -> Table:
    """Return a table that shows a frame as it is."""
    rows = []
    for row in frame.itertuples(index=False):
        rows.append([_plain_cell(value, digits) for value in row])
    return Table(title, frame, list(frame.columns), rows, notes, text_columns)


def statistics_of(scores: pd.DataFrame) -> Statistics:
    """Return the statistics of these scores under the default settings."""
    return Statistics.of(observations(scores, AnalysisSettings()))


def _stated_row() -> Row:
    """Return the regression as the paper states it."""
    stated = published_statistics()
    return {
        "gamma": "published",
        "observations": None,
        "gammas_off": None,
        "r_squared": stated["r_squared"],
        "log_size_p": stated["log_size_p"],
        "kruskal_p": stated["kruskal_p"],
        **stated["coefficients"],
    }


def _regression_row(name: str, scores: pd.DataFrame, printed: pd.DataFrame) -> Row:
    """Return the regression of these scores, and how many of their gammas differ from the printed ones."""
    statistics = statistics_of(scores)
    terms = statistics.regression.table.set_index("term")
    is_gain = printed["metric"].str.startswith("gamma")
    agrees = (scores["value"] - printed["value"]).abs() <= TOLERANCE
    return {
        "gamma": name,
        "observations": len(statistics.observations.rows),
        "gammas_off": int((is_gain & ~agrees).sum()),
        "r_squared": statistics.regression.r_squared,
        "log_size_p": terms.loc["log_size", "p"],
        "kruskal_p": statistics.tests.kruskal_p,
        **terms["coef"].to_dict(),
    }


def _baseline_table(printed: pd.DataFrame) -> Table:
    """Return the regression as stated, from the printed gammas, and under each majority guess."""
    rows = [_stated_row(), _regression_row("printed", printed, printed)]
    for baseline in BASELINES:
        rows.append(_regression_row(baseline, recomputed(printed, baseline), printed))
    gain_count = printed["metric"].str.startswith("gamma").sum()
    notes = [
        "published: the statistics as the paper states them. printed: from its gamma cells. The other rows "
        "derive gamma from its scores with that majority guess; inferred is majority_f1 for Table 2 and none "
        "for Table 3.",
        f"gammas_off: of {gain_count} cells, those undefined or more than {TOLERANCE} from the printed one.",
    ]
    frame = pd.DataFrame(rows).astype({"observations": "Int64", "gammas_off": "Int64"})
    return _plain_table("The regression under each majority guess", frame, notes)


def _dunn_comparison(printed: pd.DataFrame) -> Table:
    """Return each pair of bins with its stated p-value, and the one that the printed gammas give."""
    stated = published_statistics()["dunn"]
    derived = statistics_of(printed).tests.dunn
    pairs = []
    for first, second in combinations(derived.columns, 2):
        pairs.append((f"{first} and {second}", stated[first - 1][second - 1], derived.loc[first, second]))
    frame = pd.DataFrame(pairs, columns=["bins", "published", "from_printed_cells"])
    rows = [[bins, fixed(stated_p, 4), p_value(derived_p)] for bins, stated_p, derived_p in pairs]
    return Table("Dunn's p-values as published, and from the printed gammas", frame, list(frame), rows)


def _rank_table(printed: pd.DataFrame) -> Table:
    """Return the range of Table 3's neighbour ranks at each size, beside the rank of an unrelated text."""
    ranks = printed[(printed["table"] == 3) & (printed["metric"] == "nn") & (printed["value"] >= 1)]
    frame = ranks.groupby("split")["value"].agg(cells="size", lowest="min", highest="max").reset_index()
    smaller_pools = printed[printed["dataset"] == "twitter_100x1k"].groupby("split")["rows"].first()
    frame["pool"] = frame["split"].map(smaller_pools)
    frame["chance"] = frame["pool"].map(lambda pool: chance_rank(pool, RANK_CAP))
    notes = ["Over all mechanisms and budgets. The pool is that of Twitter_100x1K at the same split."]
    return _plain_table("Table 3's neighbour ranks beside chance", with_number_labels(frame), notes)


def _gamma_table(printed: pd.DataFrame) -> Table:
    """Return each printed gamma beside those that its scores give under each majority guess."""
    gains = printed.loc[printed["metric"].str.startswith("gamma"), [*KEY, "value"]]
    gains = gains.rename(columns={"value": "printed"})
    for baseline in BASELINES:
        gains[baseline] = recomputed(printed, baseline)["value"]
    title = "Gamma under each majority guess"
    return _plain_table(title, with_number_labels(gains), text_columns=5, digits=3)


def _inconsistency_table(cells: pd.DataFrame) -> Table:
    """Lay out what `inconsistent_cells` returns."""
    notes = [
        f"A gamma is listed if it is more than {TOLERANCE} from what its scores give under the inferred "
        "majority guess, and a rank if it is below 1."
    ]
    title = "Cells that do not follow from their scores"
    return _plain_table(title, with_number_labels(cells), notes, text_columns=6, digits=3)


def _numbered_tables(printed: pd.DataFrame, inconsistent: pd.DataFrame) -> dict[str, Table]:
    """Return the paper's five tables, with a mark on each cell that is inconsistent."""
    is_inconsistent = printed.index.isin(inconsistent.index)
    flagged = printed.assign(flags=printed["flags"].mask(is_inconsistent, "inconsistent"))
    tables = {}
    for name, datasets in PAPER_TABLES.items():
        table = paper_table(name, flagged[flagged["dataset"].isin(datasets)], AnalysisSettings())
        if name in ("table4", "table5"):
            source = "Computed from the gamma cells that the paper prints."
        else:
            source = "The cells are the paper's, which gives no standard deviations."
        tables[name] = replace(table, notes=[source, *table.notes])
    return tables


def published_tables(printed: pd.DataFrame) -> dict[str, Table]:
    """Return all tables of the `published` target, by the name of their file."""
    inconsistent = inconsistent_cells(printed)
    numbered = _numbered_tables(printed, inconsistent)
    return numbered | {
        "regression": numbered["table4"],
        "regression_baselines": _baseline_table(printed),
        "dunn_comparison": _dunn_comparison(printed),
        "gamma": _gamma_table(printed),
        "inconsistent_cells": _inconsistency_table(inconsistent),
        "ranks": _rank_table(printed),
    }
