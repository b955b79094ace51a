"""The table of all variants by their true epsilon per document."""

import math
from typing import Any

import pandas as pd

from dpsize_lib.formats.table import Table, fixed
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.report.tables.measures import flag_notes, lead_cells, ranged


def loss_per_document(row: Any) -> str:
    if row.refuted:
        return "REFUTED"
    if math.isnan(row.epsilon_per_document):
        return "n/a"
    if math.isinf(row.epsilon_per_document):
        return "no bound"
    return format_loss(row.epsilon_per_document) + f", delta {format_loss(row.delta)}" * bool(row.delta)


def by_epsilon_table(compared: pd.DataFrame) -> Table:
    def attack(row: Any, name: str) -> str:
        ends = [getattr(row, f"{name}{end}") for end in ("", "_low", "_high")]
        return "" if row.variant == "original" and math.isnan(ends[0]) else ranged(*ends)

    def against_scrub(row: Any) -> str:
        gaps = row.utility_less_scrub, row.linked_less_scrub
        if row.scrub or math.isnan(gaps[0]):
            return ""
        return " / ".join("n/a" if math.isnan(gap) else f"{gap:+.1f}" for gap in gaps)

    scrubbed = bool(compared["utility_less_scrub"].notna().any())
    rows = [
        [
            *(*lead_cells(row)[:2], loss_per_document(row)),
            ranged(row.utility, row.utility_low, row.utility_high),
            "" if row.variant == "original" else fixed(row.cosine, 2),
            *(attack(row, name) for name in ("linked", "words_recovered", "strongest")),
            *["" if row.variant == "original" else against_scrub(row)] * scrubbed,
        ]
        for row in compared.itertuples()
    ]
    notes = [
        "Epsilon is the true loss between any two texts, whatever unit a variant's name uses. Utility is "
        "at the largest size and each attack at its best, in percent with 95% intervals.",
        "Against scrub: the points of utility and of linkage, less those of scrubbing names."
        if scrubbed
        else "Add scrub to a dataset's mechanisms to compare each with scrubbing names, as people do today.",
        *flag_notes(compared),
    ]
    header = [
        *("Dataset", "Variant", "Epsilon per document", "Utility", "Cosine"),
        *("Linked", "Words read back", "Strongest attacker", *["Against scrub"] * scrubbed),
    ]
    return Table("Mechanisms by epsilon per document", compared, header, rows, notes, text_columns=2)
