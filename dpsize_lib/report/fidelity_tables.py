"""The tables of what rewrites keep, and of what a guarantee comes to on a corpus."""

import math

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.report.table import Cell, Table, fixed

_VOID = FLAGS["no_guarantee"]
_SHARES = {
    "words_kept": "Words kept",
    "rare_words_kept": "Rare words kept",
    "numbers_kept": "Numbers kept",
    "texts_cut": "Texts cut",
    "tokens_cut": "Tokens cut",
}


def _names(row: dict) -> list[Cell | str]:
    return [row["dataset"], Cell(row["variant"], marks=_VOID.mark * (row["notion"] == "none"))]


def _void_note(rows: pd.DataFrame) -> list[str]:
    return [f"({_VOID.mark}) {_VOID.meaning}."] * bool((rows["notion"] == "none").any())


def _loss(value: float) -> str:
    return "n/a" if math.isnan(value) else format_loss(value)


def fidelity_table(measured: pd.DataFrame) -> Table:
    rows = [
        [
            *_names(row),
            *(fixed(row[name], 2) for name in ("cosine", "cosine_to_others")),
            *(fixed(100 * row[name], 1) for name in _SHARES),
        ]
        for row in measured.to_dict("records")
    ]
    notes = [
        "Cosine: of a rewrite's embedding with its original's, and with those of the other originals. The "
        "rest is in percent. A rare word stands in one text of the dataset only.",
        *_void_note(measured),
    ]
    header = ["Dataset", "Variant", "Cosine", "To others", *_SHARES.values()]
    return Table("Fidelity of the rewrites", measured, header, rows, notes, text_columns=2)


def exposure_table(measured: pd.DataFrame) -> Table:
    rows = [
        [
            *_names(row),
            *(fixed(row[name], 0) for name in ("texts_per_author_median", "texts_per_author")),
            *(_loss(row[name]) for name in ("epsilon_per_author", "delta_per_author")),
            fixed(100 * row["passed_through"], 1),
        ]
        for row in measured.to_dict("records")
    ]
    notes = [
        "An author is a value of the attribute, and the loss is that of the one with the most texts. Where "
        "the attribute is a group such as gender, it is an upper bound for each member.",
        "Metric DP bounds no loss between arbitrary texts, so it has none per author.",
        "Passed through: tokens, punctuation included, that are copied with no noise and have no protection.",
        *_void_note(measured),
    ]
    header = [
        *("Dataset", "Variant", "Median texts", "Most texts"),
        *("Epsilon per author", "Delta per author", "Passed through (%)"),
    ]
    return Table("Guarantees on each dataset", measured, header, rows, notes, text_columns=2)
