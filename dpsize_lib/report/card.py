"""The dataset card: what a dataset holds and what was left out, beside the paper's figures."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from dpsize_lib.formats.table import Table

_CLASSES_LISTED = 20


class _Figure(NamedTuple):
    """One row of the card."""

    name: str
    value: float
    paper: float | None = None


def _number_cell(value: float | None) -> str:
    """Return a figure with two decimals unless it is whole, and nothing if it is missing."""
    if pd.isna(value):
        return ""
    if isinstance(value, int | float):
        return f"{value:,.2f}".removesuffix(".00")
    return str(value)


def _figures(rows: pd.DataFrame, summary: dict[str, Any], paper: dict[str, float]) -> Iterator[_Figure]:
    """Yield the figures on the texts, the label, the attribute and the rows that were left out."""
    yield _Figure("Rows", summary["rows"], paper.get("rows"))
    yield _Figure("Mean words (nltk)", summary["avg_words"], paper.get("avg_words"))
    if "label" in rows:
        shares = 100 * rows["label"].value_counts(normalize=True)
        yield _Figure("Label classes", summary["utility_labels"], paper.get("utility_labels"))
        yield _Figure("Most frequent label (%)", shares.iloc[0], paper.get("majority_share"))
        for label, share in shares.head(_CLASSES_LISTED).items():
            yield _Figure(f"Label {label} (%)", share)
    if "attribute" in rows:
        counts = rows["attribute"].value_counts()
        yield _Figure("Attribute values", len(counts), paper.get("privacy_labels"))
        yield _Figure("Rows of the most frequent attribute value", int(counts.max()))
        yield _Figure("Rows of the rarest attribute value", int(counts.min()))
    yield _Figure("Rows that repeat an earlier text", int(rows["text"].duplicated().sum()))
    yield _Figure("Empty texts", summary["empty_texts"])
    if "mended_rows" in summary:
        yield _Figure("Rows with half a character replaced", summary["mended_rows"])
    yield _Figure("Left out in all", sum(summary["dropped"].values()))
    for reason, count in summary["dropped"].items():
        yield _Figure(f"Left out: {reason.replace('_', ' ')}", count)


def dataset_card(name: str, rows: pd.DataFrame, summary: dict[str, Any], paper: dict[str, float]) -> Table:
    """Return a dataset's card. `paper` holds the published figures, if it has a dataset of this name."""
    figures = list(_figures(rows, summary, paper))
    header = ["Figure", "Value", "Paper"] if paper else ["Figure", "Value"]
    table_rows = []
    for figure in figures:
        cells = [figure.name, _number_cell(figure.value)]
        if paper:
            cells.append(_number_cell(figure.paper))
        table_rows.append(cells)
    notes = []
    places = summary.get("malformed_at")
    if places:
        notes.append(f"The first {len(places)} malformed records are at: {', '.join(places)}.")
    data = pd.DataFrame(figures, columns=["figure", "value", "paper"], dtype=object)
    return Table(f"Dataset {name}", data, header, table_rows, notes)
