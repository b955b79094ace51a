"""The dataset card: what a dataset holds and what was left out, beside the paper's figures."""

from typing import Any

import pandas as pd

from dpsize_lib.formats.table import Table

_CLASSES_LISTED = 20


def _text(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:,.2f}".removesuffix(".00") if isinstance(value, int | float) else str(value)


def dataset_card(name: str, rows: pd.DataFrame, summary: dict[str, Any], paper: dict[str, float]) -> Table:
    """`paper` holds the published figures, if the paper has a dataset of this name."""
    figures = [
        ("Rows", summary["rows"], paper.get("rows")),
        ("Mean words (nltk)", summary["avg_words"], paper.get("avg_words")),
    ]
    if "label" in rows:
        shares = 100 * rows["label"].value_counts(normalize=True)
        figures += [
            ("Label classes", summary["utility_labels"], paper.get("utility_labels")),
            ("Most frequent label (%)", shares.iloc[0], paper.get("majority_share")),
            *((f"Label {label} (%)", share, None) for label, share in shares.head(_CLASSES_LISTED).items()),
        ]
    if "attribute" in rows:
        counts = rows["attribute"].value_counts()
        figures += [
            ("Attribute values", len(counts), paper.get("privacy_labels")),
            ("Rows of the most frequent attribute value", int(counts.max()), None),
            ("Rows of the rarest attribute value", int(counts.min()), None),
        ]
    figures += [
        ("Rows that repeat an earlier text", int(rows["text"].duplicated().sum()), None),
        ("Empty texts", summary["empty_texts"], None),
        *[("Rows with half a character replaced", summary.get("mended_rows"), None)]
        * ("mended_rows" in summary),
        ("Left out in all", sum(summary["dropped"].values()), None),
        *((f"Left out: {why.replace('_', ' ')}", count, None) for why, count in summary["dropped"].items()),
    ]
    width = 3 if paper else 2
    data = pd.DataFrame(figures, columns=["figure", "value", "paper"], dtype=object)
    cells = [list(map(_text, figure[:width])) for figure in figures]
    places = summary.get("malformed_at")
    notes = [f"The first {len(places)} malformed records are at: {', '.join(places)}."] if places else []
    return Table(f"Dataset {name}", data, ["Figure", "Value", "Paper"][:width], cells, notes)
