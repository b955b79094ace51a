"""The audit's checks as a table."""

import math

import pandas as pd

from dpsize_lib.formats.table import Cell, Table
from dpsize_lib.mechanisms.guarantee import format_loss


def _bound(value: float) -> str:
    """Rounded down, so that a printed lower bound is one."""
    return "inf" if math.isinf(value) else f"{math.floor(value * 100) / 100:.2f}"


def audit_table(checks: pd.DataFrame) -> Table:
    rows: list[list[Cell | str]] = [
        [
            *(row.variant, row.check, row.subject, Cell(row.verdict, bold=row.verdict == "violated")),
            *(row.evidence, format_loss(row.claimed), _bound(row.lower_bound)),
            "" if math.isinf(row.reachable) else _bound(row.reachable),
        ]
        for row in checks.itertuples()
    ]
    notes = [
        "The true epsilon is at least the lower bound: on a pair, that of the text output; on worst-case "
        "inputs, that of the private step on which the claim rests. An audit can never prove a claim.",
        "Reachable: the largest bound that this many trials could show.",
    ]
    claims = checks[~checks["verdict"].isin(["no claim", "not tested"])]
    if blind := (claims["reachable"] <= claims["claimed"]).sum():
        notes.append(f"In {blind} of the games the claim is out of reach, so they could not have refuted it.")
    header = ["Variant", "Check", "On", "Verdict", "Evidence", "Claimed", "Lower bound", "Reachable"]
    return Table("Audit of the guarantees", checks, header, rows, notes, text_columns=5)


def verdict_of_each(checks: pd.DataFrame) -> dict[str, str]:
    verdicts = ("violated", "not refuted", "not tested", "no claim")
    return {
        name: min(rows["verdict"], key=verdicts.index) for name, rows in checks.groupby("variant", sort=False)
    }


def audit_verdicts(checks: pd.DataFrame) -> list[str]:
    """A sentence per variant."""
    return [f"{variant}: {verdict}." for variant, verdict in verdict_of_each(checks).items()]


def refuted_variants(checks: pd.DataFrame) -> list[str]:
    return list(checks.loc[checks["verdict"] == "violated", "variant"].unique())
