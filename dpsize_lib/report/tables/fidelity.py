"""The tables of what rewrites keep, and of what a guarantee comes to on a corpus."""

import math

import pandas as pd

from dpsize_lib.analysis.files import Row
from dpsize_lib.analysis.flags import FLAGS
from dpsize_lib.formats.table import Advice, Cell, Table, fixed
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.report.tables.cells import Cells, marks

_SHARES = {
    "words_kept": "Words kept",
    "rare_words_kept": "Rare words kept",
    "numbers_kept": "Numbers kept",
    "texts_cut": "Texts cut",
    "tokens_cut": "Tokens cut",
}


def _guarantee_flags(row: Row) -> list[str]:
    """Return the flags of a variant whose guarantee is missing or only claimed."""
    flags = []
    if row["notion"] == "none":
        flags.append("no_guarantee")
    if row.get("claimed"):
        flags.append("claimed")
    return flags


def _name_cells(row: Row) -> Cells:
    """Return the dataset, and the variant with the marks of its guarantee."""
    return [row["dataset"], Cell(row["variant"], marks=marks(_guarantee_flags(row)))]


def _guarantee_notes(measured: pd.DataFrame) -> list[str]:
    """Return the footnotes of the variants' marks, in the order in which they first appear."""
    flags = []
    for row in measured.to_dict("records"):
        flags += _guarantee_flags(row)
    return [FLAGS[name].footnote for name in dict.fromkeys(flags)]


def _loss_cell(value: float) -> str:
    return "n/a" if math.isnan(value) else format_loss(value)


def fidelity_table(measured: pd.DataFrame) -> Table:
    """Return how much of the meaning and of the words each variant keeps."""
    rows = [
        [
            *_name_cells(row),
            fixed(row["cosine"], 2),
            fixed(row["cosine_to_others"], 2),
            *(fixed(100 * row[share], 1) for share in _SHARES),
        ]
        for row in measured.to_dict("records")
    ]
    notes = [
        "Cosine: of a rewrite's embedding with its original's, and with those of the other originals. The "
        "rest is in percent. A rare word stands in one text of the dataset only.",
        *_guarantee_notes(measured),
    ]
    header = ["Dataset", "Variant", "Cosine", "To others", *_SHARES.values()]
    return Table("Fidelity of the rewrites", measured, header, rows, notes, text_columns=2)


def exposure_table(measured: pd.DataFrame) -> Table:
    """Return each variant's loss for the author with the most texts, and what it leaves unprotected."""
    rows = [
        [
            *_name_cells(row),
            fixed(row["texts_per_author_median"], 0),
            fixed(row["texts_per_author"], 0),
            _loss_cell(row["epsilon_per_author"]),
            _loss_cell(row["delta_per_author"]),
            fixed(100 * row["passed_through"], 1),
        ]
        for row in measured.to_dict("records")
    ]
    notes = [
        "An author is a person, and the loss is that of the one with the most texts.",
        Advice("The dataset's key 'person' defines authors, and its rows_per_author lowers their loss."),
        "Metric DP, and DP that leaves a text's length open, bound no loss between arbitrary texts or per "
        "author.",
        "Passed through: tokens, punctuation included, that are copied with no noise and have no protection.",
        *_guarantee_notes(measured),
    ]
    header = [
        "Dataset",
        "Variant",
        "Median texts",
        "Most texts",
        "Epsilon per author",
        "Delta per author",
        "Passed through (%)",
    ]
    return Table("Guarantees on each dataset", measured, header, rows, notes, text_columns=2)
