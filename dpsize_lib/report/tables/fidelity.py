"""The tables of what rewrites keep, and of what a guarantee comes to on a corpus."""

import math

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, Flag
from dpsize_lib.formats.table import Cell, Table, fixed
from dpsize_lib.mechanisms.guarantee import format_loss

_VOID, _CLAIMED = FLAGS["no_guarantee"], FLAGS["claimed"]
_SHARES = {
    "words_kept": "Words kept",
    "rare_words_kept": "Rare words kept",
    "numbers_kept": "Numbers kept",
    "texts_cut": "Texts cut",
    "tokens_cut": "Tokens cut",
}


def _flags(row: dict) -> list[Flag]:
    return [_VOID] * (row["notion"] == "none") + [_CLAIMED] * bool(row.get("claimed"))


def _names(row: dict) -> list[Cell | str]:
    return [row["dataset"], Cell(row["variant"], marks=",".join(flag.mark for flag in _flags(row)))]


def _flag_notes(rows: pd.DataFrame) -> list[str]:
    flags = dict.fromkeys(flag for row in rows.to_dict("records") for flag in _flags(row))
    return [flag.footnote for flag in flags]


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
        *_flag_notes(measured),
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
        "An author is a person, as the dataset's key 'person' defines them, and the loss is that of the one "
        "with the most texts. A dataset's rows_per_author lowers it.",
        "Metric DP, and DP that leaves a text's length open, bound no loss between arbitrary texts or per "
        "author.",
        "Passed through: tokens, punctuation included, that are copied with no noise and have no protection.",
        *_flag_notes(measured),
    ]
    header = [
        *("Dataset", "Variant", "Median texts", "Most texts"),
        *("Epsilon per author", "Delta per author", "Passed through (%)"),
    ]
    return Table("Guarantees on each dataset", measured, header, rows, notes, text_columns=2)
