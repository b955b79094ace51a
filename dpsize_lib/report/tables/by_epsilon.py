"""The table of all variants by their true epsilon per document."""

import math

import pandas as pd

from dpsize_lib.analysis.by_epsilon import ATTACKS
from dpsize_lib.analysis.files import Row
from dpsize_lib.formats.table import Advice, Table, fixed
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.report.tables.cells import (
    HEADINGS,
    Cells,
    flag_notes,
    highest_notes,
    variant_cell,
    with_highest,
    with_interval,
)
from dpsize_lib.store.paths import ORIGINAL


def describe_loss(epsilon: float, delta: float, is_refuted: bool) -> str:
    """Return a variant's epsilon per document with its delta, or the reason why it has none."""
    if is_refuted:
        return "REFUTED"
    if math.isnan(epsilon):
        return "n/a"
    if math.isinf(epsilon):
        return "no bound"
    if delta:
        return f"{format_loss(epsilon)}, delta {format_loss(delta)}"
    return format_loss(epsilon)


def _measure(row: Row, metric: str) -> str:
    """Return one of the row's measures with its interval."""
    return with_interval(row[metric], row[f"{metric}_low"], row[f"{metric}_high"])


def _against_scrub(row: Row) -> str:
    """Return the points of utility and of linkage by which a rewritten variant differs from scrubbing."""
    if row["variant"] == ORIGINAL or row["scrub"] or math.isnan(row["utility_less_scrub"]):
        return ""
    linkage = "n/a" if math.isnan(row["linked_less_scrub"]) else f"{row['linked_less_scrub']:+.1f}"
    return f"{row['utility_less_scrub']:+.1f} / {linkage}"


def _cells(row: Row, has_scrub: bool) -> Cells:
    """Return one variant's row of the table. What does not apply to original text is left blank."""
    is_original = row["variant"] == ORIGINAL
    cells = [
        row["dataset"],
        variant_cell(row["variant"], row["flags"]),
        f"{row['rows']:,}",
        describe_loss(row["epsilon_per_document"], row["delta"], row["refuted"]),
        _measure(row, "utility"),
        "" if is_original else fixed(row["cosine"], 2),
    ]
    for attack in ATTACKS:
        cell = "" if math.isnan(row[attack]) else _measure(row, attack)
        highest = row.get(f"{attack}_highest", math.nan)
        cells.append(with_highest(cell, highest, row.get(f"{attack}_highest_how", "")))
    if has_scrub:
        cells.append(_against_scrub(row))
    return cells


def by_epsilon_table(compared: pd.DataFrame) -> Table:
    """Lay out what `analysis.by_epsilon` returns."""
    has_scrub = bool(compared["utility_less_scrub"].notna().any())
    attacks = [HEADINGS[attack] for attack in ATTACKS]
    header = ["Dataset", "Variant", "Rows", "Epsilon per document", HEADINGS["utility"], "Cosine", *attacks]
    rows = [_cells(row, has_scrub) for row in compared.to_dict("records")]
    # A stored table that lacks the highest results has each attack at its best instead.
    size = "at the largest size" if "linked_highest" in compared else "with each attack at its best size"
    notes = [
        "Epsilon is the true loss between any two texts, whatever unit a variant's name uses. Utility and "
        f"attacks are in percent with 95% intervals, {size}. A blank was not measured.",
        *highest_notes(rows),
    ]
    if has_scrub:
        header.append("Against scrub")
        notes.append("Against scrub: the points of utility and of linkage, less those of scrubbing names.")
    else:
        notes.append(
            Advice("Add scrub to a dataset's mechanisms to compare each with the usual scrubbing of names.")
        )
    notes += flag_notes(compared)
    return Table("Mechanisms by epsilon per document", compared, header, rows, notes, text_columns=2)
