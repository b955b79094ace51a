"""The audit's checks as a table, and what they come to for each variant."""

import math

import pandas as pd

from dpsize_lib.formats.table import Cell, Table
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.report.tables.cells import Cells

_VERDICTS = ("violated", "not refuted", "inconclusive", "not tested", "no claim")
"""A variant gets the first of these that any of its checks has."""


def _rounded_down(bound: float) -> str:
    """Return a lower bound rounded down, so that the printed number is a lower bound too."""
    if math.isinf(bound):
        return "inf"
    return f"{math.floor(bound * 100) / 100:.2f}"


def _rounded_up(detectable: float) -> str:
    """Return the smallest detectable epsilon rounded up, so that the audit's power is not overstated."""
    if math.isnan(detectable):
        return ""
    if math.isinf(detectable):
        return "none"
    return f"{math.ceil(detectable * 100) / 100:.2f}"


def audit_table(checks: pd.DataFrame) -> Table:
    """Return a row for each check, and notes on what the audit could have found."""
    rows: list[Cells] = [
        [
            check.variant,
            check.check,
            check.subject,
            Cell(check.verdict, bold=check.verdict == "violated"),
            check.evidence,
            format_loss(check.claimed),
            _rounded_down(check.lower_bound),
            "" if math.isinf(check.reachable) else _rounded_down(check.reachable),
            _rounded_up(check.detectable),
        ]
        for check in checks.itertuples()
    ]
    notes = [
        "The true epsilon is at least the lower bound: on a pair, that of the text output; on worst-case "
        "inputs, that of the private step on which the claim rests. An audit can never prove a claim.",
        "Reachable: the largest bound that this many trials could show. Detectable: the smallest true "
        "epsilon that they would flag four times in five, if the leak shows in the commonest outputs.",
    ]
    for variant, power in audit_power_by_variant(checks).items():
        notes.append(f"{variant}: {power}")
    tested = checks[~checks["verdict"].isin(["no claim", "not tested"])]
    powerless = (tested["reachable"] <= tested["claimed"]).sum()
    if powerless:
        notes.append(
            f"In {powerless} of the games the claim is out of reach, so they could not have refuted it."
        )
    header = [
        "Variant",
        "Check",
        "On",
        "Verdict",
        "Evidence",
        "Claimed",
        "Lower bound",
        "Reachable",
        "Detectable",
    ]
    return Table("Audit of the guarantees", checks, header, rows, notes, text_columns=5)


def audit_verdict_by_variant(checks: pd.DataFrame) -> dict[str, str]:
    """Return the audit's verdict on each variant."""
    verdicts = {}
    for variant, variant_checks in checks.groupby("variant", sort=False):
        verdicts[variant] = min(variant_checks["verdict"], key=_VERDICTS.index)
    return verdicts


def _describe_power(checks: pd.DataFrame) -> str:
    """Say how small a violation the checks of one variant could have found."""
    games = checks[(checks["verdict"] == "not refuted") & (checks["detectable"] < math.inf)]
    if games.empty:
        power = f"With {checks['trials'].max():,} trials, the game had no power to find any violation."
    else:
        excess = games["detectable"] / games["claimed"].clip(lower=1e-9)
        best = games.iloc[excess.argmin()]
        power = (
            f"With {best['trials']:,} trials, the smallest violation that the game had the power to find is "
            f"an epsilon of {_rounded_up(best['detectable'])} where {format_loss(best['claimed'])} is "
            f"claimed ({best['subject']})."
        )
    if (checks["check"] == "log-ratio").any():
        power += " The check of log-ratios finds any excess on its inputs."
    return power


def audit_power_by_variant(checks: pd.DataFrame) -> dict[str, str]:
    """Say what the audit could have found, for each variant where it found nothing and recorded its power."""
    verdicts = audit_verdict_by_variant(checks)
    powers = {}
    for variant, variant_checks in checks.groupby("variant", sort=False):
        is_recorded = variant_checks["detectable"].notna().any()
        if is_recorded and verdicts[variant] in ("not refuted", "inconclusive"):
            powers[variant] = _describe_power(variant_checks)
    return powers


def audit_verdicts(checks: pd.DataFrame, with_power: bool = False) -> list[str]:
    """Return a line with each variant's verdict and, if asked for, what the audit could have found."""
    powers = audit_power_by_variant(checks) if with_power else {}
    return [
        f"{variant}: {verdict}. {powers.get(variant, '')}".strip()
        for variant, verdict in audit_verdict_by_variant(checks).items()
    ]


def refuted_variants(checks: pd.DataFrame) -> list[str]:
    """Return the variants whose guarantee a check has refuted."""
    return list(checks.loc[checks["verdict"] == "violated", "variant"].unique())
