"""Tables that check the paper's numbers against each other."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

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
from dpsize_lib.metrics.ranks import chance_rank
from dpsize_lib.report.tables.paper import paper_table
from dpsize_lib.report.tables.scores import labelled
from dpsize_lib.report.tables.statistics import Statistics
from dpsize_lib.study.layout import PAPER_TABLES


def _plain(
    title: str, frame: pd.DataFrame, notes: Sequence[str], text_columns: int, digits: int = 4
) -> Table:
    def text(value: object) -> str:
        return "" if pd.isna(value) else f"{value:.{digits}g}" if isinstance(value, float) else str(value)

    rows = [list(map(text, row)) for row in frame.itertuples(index=False)]
    return Table(title, frame, list(frame.columns), rows, notes, text_columns)


def statistics_of(scores: pd.DataFrame) -> Statistics:
    return Statistics.of(observations(scores, AnalysisSettings()))


def _baseline_table(printed: pd.DataFrame) -> Table:
    stated = published_statistics()
    rows = [
        {"gamma": "published", "observations": None, "gammas_off": None}
        | {key: stated[key] for key in ("r_squared", "log_size_p", "kruskal_p")}
        | stated["coefficients"]
    ]
    gains = printed["metric"].str.startswith("gamma")
    for name, scores in {
        "printed": printed,
        **{name: recomputed(printed, name) for name in BASELINES},
    }.items():
        found = statistics_of(scores)
        terms = found.regression.table.set_index("term")
        rows.append(
            {
                "gamma": name,
                "observations": len(found.observations.rows),
                "gammas_off": int((gains & ~((scores["value"] - printed["value"]).abs() <= TOLERANCE)).sum()),
                "r_squared": found.regression.r_squared,
                "log_size_p": terms.loc["log_size", "p"],
                "kruskal_p": found.tests.kruskal_p,
            }
            | terms["coef"].to_dict()
        )
    notes = [
        "published: the statistics as the paper states them. printed: from its gamma cells. The other rows "
        "derive gamma from its scores with that majority guess; inferred is majority_f1 for Table 2 and none "
        "for Table 3.",
        f"gammas_off: of {gains.sum()} cells, those undefined or more than {TOLERANCE} from the printed one.",
    ]
    frame = pd.DataFrame(rows).astype({"observations": "Int64", "gammas_off": "Int64"})
    return _plain("The regression under each majority guess", frame, notes, 1)


def _dunn_comparison(printed: pd.DataFrame) -> Table:
    stated, dunn = published_statistics()["dunn"], statistics_of(printed).tests.dunn
    pairs = [(f"{a} and {b}", stated[a - 1][b - 1], dunn.loc[a, b]) for a in dunn for b in dunn if a < b]
    frame = pd.DataFrame(pairs, columns=["bins", "published", "from_printed_cells"])
    rows = [[bins, fixed(given, 4), p_value(found)] for bins, given, found in pairs]
    return Table("Dunn's p-values as published, and from the printed gammas", frame, list(frame), rows)


def _rank_table(printed: pd.DataFrame) -> Table:
    ranks = printed[(printed["table"] == 3) & (printed["metric"] == "nn") & (printed["value"] >= 1)]
    frame = ranks.groupby("split")["value"].agg(cells="size", lowest="min", highest="max").reset_index()
    smaller = printed[printed["dataset"] == "twitter_100x1k"].groupby("split")["rows"].first()
    frame["pool"] = frame["split"].map(smaller)
    frame["chance"] = frame["pool"].map(lambda pool: chance_rank(pool, RANK_CAP))
    notes = ["Over all mechanisms and budgets. The pool is that of Twitter_100x1K at the same split."]
    return _plain("Table 3's neighbour ranks beside chance", labelled(frame), notes, 1)


def published_tables(printed: pd.DataFrame) -> dict[str, Table]:
    """All tables of the `published` target, by file name."""
    cells = inconsistent_cells(printed)
    flagged = printed.assign(flags=printed["flags"].mask(printed.index.isin(cells.index), "inconsistent"))
    tables = {
        name: paper_table(name, flagged[flagged["dataset"].isin(datasets)], AnalysisSettings())
        for name, datasets in PAPER_TABLES.items()
    }
    for name, table in tables.items():
        source = "The cells are the paper's, which gives no standard deviations."
        if name in ("table4", "table5"):
            source = "Computed from the gamma cells that the paper prints."
        tables[name] = replace(table, notes=[source, *table.notes])

    gains = printed.loc[printed["metric"].str.startswith("gamma"), [*KEY, "value"]]
    gains = gains.rename(columns={"value": "printed"})
    gains = gains.assign(**{name: recomputed(printed, name)["value"] for name in BASELINES})
    why = [
        f"A gamma is listed if it is more than {TOLERANCE} from what its scores give under the inferred "
        "majority guess, and a rank if it is below 1."
    ]
    return tables | {
        "regression": tables["table4"],
        "regression_baselines": _baseline_table(printed),
        "dunn_comparison": _dunn_comparison(printed),
        "gamma": _plain("Gamma under each majority guess", labelled(gains), [], 5, digits=3),
        "inconsistent_cells": _plain(
            "Cells that do not follow from their scores", labelled(cells), why, 6, 3
        ),
        "ranks": _rank_table(printed),
    }
