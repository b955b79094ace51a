"""Tables of scores: the tidy one, and the grid in the layout of the paper's Table 2."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from dpsize_lib.analysis.files import Row
from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.measure_rows import INTERVALS
from dpsize_lib.analysis.observations import headline
from dpsize_lib.analysis.selection import select
from dpsize_lib.attacks.catalogue import ATTACKS, FITTED
from dpsize_lib.config import number_label
from dpsize_lib.formats.table import Cell, Table, fixed
from dpsize_lib.report.tables.cells import (
    HEADINGS,
    Cells,
    fixed_or_blank,
    flag_notes,
    interval_text,
    score_marks,
    variant_cell,
    with_number_labels,
)
from dpsize_lib.store.paths import ORIGINAL


class MetricFormat(NamedTuple):
    """A metric's name in a table, and the decimals of its values."""

    heading: str
    decimals: int


HIGH_DEVIATION = 0.3
METRICS = {
    "utility": MetricFormat("Utility", 1),
    **{name: MetricFormat(attack.metrics[name], 1) for name, attack in FITTED.items()},
    "strongest": MetricFormat(HEADINGS["strongest"], 1),
    **{f"gamma_{name}": MetricFormat(f"Gamma, {name}", 2) for name in FITTED},
    "nn": MetricFormat(ATTACKS["neighbors"].metrics["nn"], 1),
}
_DOUBTFUL = (
    "one_class_attacker",
    "unstable",
    "inconsistent",
    "noise",
    "control",
    "misaligned",
    "not_measurable",
)
"""A gamma with one of these flags is never shown as the best."""


def tidy_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the scores for a CSV file: with their intervals, and without the regression's predictors."""
    counts = dict.fromkeys(["seeds", "empty_rewrites", "truncated_texts"], "Int64")
    values = scores.loc[:, :"truncated_texts"].astype(counts)
    intervals = scores.reindex(columns=INTERVALS)
    return with_number_labels(pd.concat([values, intervals], axis=1))


def _with_strongest(scores: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
    """Add the strongest attacker's scores, if it anywhere beats the attackers that the grid has."""
    keys = ["dataset", "split", "variant"]
    fitted = scores[scores["metric"].isin(list(FITTED))]
    best_shown = fitted[["value", "chance"]].max(axis=1).groupby([fitted[key] for key in keys]).max()
    strongest = select(measures, "strongest").join(best_shown.rename("best_shown"), on=keys, how="inner")
    if not (strongest["value"].round(1) > strongest["best_shown"].round(1)).any():
        return scores
    columns = [*keys, "rows", "metric", "value", "low", "high", "chance", "flags"]
    return pd.concat([scores, strongest[columns].assign(sampled=False)], ignore_index=True)


def _is_best_gain(scores: pd.DataFrame) -> pd.Series:
    """Tell for each score whether it is the highest gamma over the sizes, for its variant and attacker.

    One whose interval takes in the next highest is not shown to be the best.
    """
    is_candidate = scores["metric"].str.startswith("gamma") & ~has_flag(scores, *_DOUBTFUL)
    gains = scores["value"].where(is_candidate).round(2)
    keys = [scores["dataset"], scores["variant"], scores["metric"]]
    is_highest = gains == gains.groupby(keys).transform("max")
    if "low" not in scores:  # The paper's own numbers have no intervals.
        return is_highest
    next_highest = gains.mask(is_highest).groupby(keys).transform("max").fillna(math.inf)
    return is_highest & ~(scores["low"] <= next_highest)


def _score_cell(score: Row) -> Cell:
    """Return a score with its interval below it, or with a margin if it is from a sample of queries."""
    decimals = METRICS[score["metric"]].decimals
    text = fixed(score["value"], decimals)
    below = ""
    if pd.notna(score.get("high")):
        if score.get("sampled", True):
            text += f" \N{PLUS-MINUS SIGN} {fixed(score['high'] - score['value'], decimals)}"
        else:
            below = interval_text(score["low"], score["high"], decimals)
    is_variable = score["std"] > HIGH_DEVIATION
    return Cell(text, below=below, bold=score["best"], italic=is_variable, marks=score_marks(score["flags"]))


def _grid_cells(score_of: Mapping[str, Row], variants: Sequence[str]) -> Cells:
    """Return one metric's heading, its score for each variant, and its chance."""
    first = next(iter(score_of.values()))
    cells: Cells = [METRICS[first["metric"]].heading]
    for variant in variants:
        cells.append(_score_cell(score_of[variant]) if variant in score_of else "")
    cells.append(fixed_or_blank(first["chance"], 1))
    return cells


def _grid_columns(score_of: Mapping[str, Row], variants: Sequence[str]) -> Row:
    """Return one metric's row of the CSV, with a column for each variant."""
    first = next(iter(score_of.values()))
    row = {"dataset": first["dataset"], "split": number_label(first["split"]), "metric": first["metric"]}
    for variant in variants:
        row[variant] = score_of[variant]["value"] if variant in score_of else None
    flags = [f"{variant}:{score['flags']}" for variant, score in score_of.items() if score["flags"]]
    return row | {"chance": first["chance"], "flags": " ".join(flags)}


def _notes(scores: pd.DataFrame) -> list[str]:
    """Return how to read the grid, and its footnotes."""
    notes = [
        "Utility and attackers: micro-F1 in percent, mean over seeds. Chance: the share of the most frequent "
        "class among the validation rows, or the expected neighbour rank of an unrelated text."
    ]
    if (scores["metric"] == "strongest").any():
        notes.append(
            "The strongest attacker is the best of all classifiers and of the informed attacker, if that was "
            "tried. The gammas here do not count it."
        )
    bold = "Bold: a variant's best gamma over the sizes"
    italic = f"Italic: a standard deviation above {HIGH_DEVIATION}."
    if "low" in scores and scores["low"].notna().any():
        notes.append(
            f"{bold}, if its interval leaves out all the others. {italic} Where a score has small "
            "figures below it, they are its 95% interval."
        )
    else:
        notes.append(f"{bold}. {italic}")
    if "high" in scores and (scores["high"].notna() & scores.get("sampled", True)).any():
        notes.append("Ranks with \N{PLUS-MINUS SIGN} are those of a sample of queries, with a 95% interval.")
    return notes + flag_notes(scores)


def score_table(scores: pd.DataFrame, title: str, measures: pd.DataFrame | None = None) -> Table:
    """Return the grid with sizes and metrics down, and variants across. Several datasets are stacked.

    `measures` has the study's further attackers. The paper's own numbers come without any.
    """
    scores = headline(scores)
    if measures is not None:
        scores = _with_strongest(scores, measures)
    scores = scores[scores["metric"].isin(list(METRICS))]
    scores = scores.assign(
        best=_is_best_gain(scores), variant=scores["variant"].replace(ORIGINAL, "baseline")
    )
    variants = list(scores["variant"].unique())
    is_stacked = scores["dataset"].nunique() > 1

    data = []
    rows: list[Cells] = []
    scores_by_size: dict[tuple[str, float], list[Row]] = {}
    for score in scores.to_dict("records"):
        scores_by_size.setdefault((score["dataset"], score["split"]), []).append(score)
    for (dataset, size), at_size in scores_by_size.items():
        labels = [number_label(size), f"{at_size[0]['rows']:,}"]
        if is_stacked:
            labels.insert(0, dataset)
        for metric in METRICS:
            score_of = {score["variant"]: score for score in at_size if score["metric"] == metric}
            if not score_of:
                continue
            data.append(_grid_columns(score_of, variants))
            rows.append([*labels, *_grid_cells(score_of, variants)])
            labels = [""] * len(labels)  # Only a size's first row names it.

    header: Cells = ["Size", "Rows", "Metric"]
    frame = pd.DataFrame(data)
    if is_stacked:
        header.insert(0, "Dataset")
    else:
        frame = frame.drop(columns="dataset")
    text_columns = len(header)
    for variant, variant_scores in scores.groupby("variant", sort=False):
        header.append(variant_cell(variant, *variant_scores["flags"]))
    header.append("Chance")
    return Table(title, frame, header, rows, _notes(scores), text_columns=text_columns)


def dataset_table(scores: pd.DataFrame, measures: pd.DataFrame | None = None) -> Table:
    """Return the grid of one dataset's scores, for the first classifier among them."""
    first = scores.iloc[0]
    title = f"Results on {first['dataset']} with the {first['classifier']} classifier"
    return score_table(scores, title, measures)
