"""The table of guarantees, asked of the mechanisms themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import Row
from dpsize_lib.config import number_label, parse
from dpsize_lib.formats.table import Table
from dpsize_lib.mechanisms.catalogue import MechanismSettings, guarantee_for_job
from dpsize_lib.mechanisms.guarantee import ALL_COVERED, NOT_COVERED, format_loss

_LOSSES = {
    "epsilon": "Epsilon",
    "delta": "Delta",
    "epsilon_per_token": "Per token",
    "epsilon_per_document": "Per document",
}


def guarantee_rows(variants: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return the guarantee of each variant, which is given by the settings of its rewriting job."""
    rows = []
    for variant in variants:
        guarantee = guarantee_for_job(variant)
        budget = variant["budget"]
        is_synthesizer = parse(MechanismSettings, variant["mechanism"]).synthesizes
        parameters = [f"{name}={value:.7g}" for name, value in guarantee.parameters.items()]
        rows.append(
            {
                "variant": variant["variant"],
                "nominal_epsilon": number_label(budget) if budget else budget,
                "epsilon": guarantee.epsilon,
                "delta": guarantee.delta,
                "unit": guarantee.unit,
                "notion": guarantee.notion,
                "epsilon_per_document": np.nan if is_synthesizer else guarantee.epsilon_per_document,
                "parameters": "; ".join(parameters),
                "caveats": " ".join(guarantee.caveats),
                "epsilon_per_token": guarantee.epsilon_per_token,
                "unchanged": guarantee.unchanged,
                "claimed": guarantee.claimed,
                "synthesizer": is_synthesizer,
            }
        )
    return pd.DataFrame(rows)


def _cells(row: Row) -> list[str]:
    """Return one variant's row of the table. A figure that does not apply to it is left blank."""
    notion = row["notion"]
    if row.get("claimed"):
        notion += " (claimed)"
    nominal = "" if pd.isna(row["nominal_epsilon"]) else number_label(float(row["nominal_epsilon"]))
    cells = [row["variant"], notion, row["unit"], nominal]
    for column in _LOSSES:
        cells.append("" if pd.isna(row.get(column)) else format_loss(float(row[column])))
    cells.append("" if pd.isna(row.get("unchanged")) else f"{row['unchanged']:.0%}")
    return cells


def _notes(guarantees: pd.DataFrame) -> list[str]:
    """Return how to read the table, what no guarantee covers, and each variant's caveats."""
    notes = [
        "The nominal epsilon is only a label. Epsilons with different units cannot be compared.",
        "Per token: the loss of one generated token, or the most that one changed word can cost. Unchanged: "
        "the chance that a protected word comes out as it went in.",
    ]
    if np.any(guarantees.get("claimed", False)):
        notes.append(
            "Claimed: stated by the mechanism's author or the configuration, and not verified by dpsize."
        )
    is_per_person = guarantees["synthesizer"]
    if is_per_person.any():
        notes.append(ALL_COVERED)
    if not is_per_person.all():
        notes.append(f"For the rewriters: {NOT_COVERED}" if is_per_person.any() else NOT_COVERED)
    notes.append("Studies draw their noise from a seed, and no guarantee holds against someone who knows it.")
    for row in guarantees.dropna(subset="caveats").itertuples():
        if row.caveats:
            notes.append(f"{row.variant}: {row.caveats}")
    return notes


def guarantee_table(guarantees: pd.DataFrame) -> Table:
    """Lay out what `guarantee_rows` returns."""
    header = ["Variant", "Notion", "Unit", "Nominal", *_LOSSES.values(), "Unchanged"]
    rows = [_cells(row) for row in guarantees.to_dict("records")]
    return Table("Privacy guarantees", guarantees, header, rows, _notes(guarantees), text_columns=3)
