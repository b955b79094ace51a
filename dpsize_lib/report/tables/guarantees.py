"""The table of guarantees, asked of the mechanisms themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.config import number_label
from dpsize_lib.formats.table import Table
from dpsize_lib.mechanisms import mechanism_for_job
from dpsize_lib.mechanisms.guarantee import NOT_COVERED, format_loss


def guarantee_rows(variants: Sequence[dict[str, Any]]) -> pd.DataFrame:
    rows = []
    for variant in variants:
        guarantee = mechanism_for_job(variant, "cpu").guarantee()
        rows.append(
            {
                "variant": variant["variant"],
                "nominal_epsilon": variant["budget"] and number_label(variant["budget"]),
                "epsilon": guarantee.epsilon,
                "delta": guarantee.delta,
                "unit": guarantee.unit,
                "notion": guarantee.notion,
                "epsilon_per_document": guarantee.epsilon_per_document,
                "parameters": "; ".join(
                    f"{name}={value:.7g}" for name, value in guarantee.parameters.items()
                ),
                "caveats": " ".join(guarantee.caveats),
                "epsilon_per_token": guarantee.epsilon_per_token,
                "unchanged": guarantee.unchanged,
                "claimed": guarantee.claimed,
            }
        )
    return pd.DataFrame(rows)


def guarantee_table(guarantees: pd.DataFrame) -> Table:
    def cell(row: dict[str, Any], name: str) -> str:
        return "" if pd.isna(row.get(name)) else format_loss(float(row[name]))

    losses = ("epsilon", "delta", "epsilon_per_token", "epsilon_per_document")
    rows = [
        [
            *(row["variant"], row["notion"] + " (claimed)" * bool(row.get("claimed")), row["unit"]),
            "" if pd.isna(row["nominal_epsilon"]) else number_label(float(row["nominal_epsilon"])),
            *(cell(row, name) for name in losses),
            "" if pd.isna(row.get("unchanged")) else f"{row['unchanged']:.0%}",
        ]
        for row in guarantees.to_dict("records")
    ]
    notes = [
        "The nominal epsilon is only a label. Epsilons with different units cannot be compared.",
        "Per token: the loss of one generated token, or the most that one changed word can cost. Unchanged: "
        "the chance that a protected word comes out as it went in.",
        *["Claimed: stated by the mechanism's author or the configuration, and not verified by dpsize."]
        * bool(np.any(guarantees.get("claimed", False))),
        NOT_COVERED,
        "Studies draw their noise from a seed, and no guarantee holds against someone who knows it.",
        *(
            f"{row.variant}: {row.caveats}"
            for row in guarantees.dropna(subset="caveats").itertuples()
            if row.caveats
        ),
    ]
    header = [
        "Variant",
        "Notion",
        "Unit",
        "Nominal",
        "Epsilon",
        "Delta",
        "Per token",
        "Per document",
        "Unchanged",
    ]
    return Table("Privacy guarantees", guarantees, header, rows, notes, text_columns=3)
