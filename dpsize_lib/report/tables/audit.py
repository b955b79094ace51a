"""The audit's checks as a table."""

import math

import pandas as pd

from dpsize_lib.formats.table import Cell, Table
from dpsize_lib.mechanisms.guarantee import format_loss


def _bound(value: float) -> str:
    """Rounded down, so that a printed lower bound is one."""
    return "inf" if math.isinf(value) else f"{math.floor(value * 100) / 100:.2f}"


def _rounded_up(value: float) -> str:
    return "" if math.isnan(value) else "none" if math.isinf(value) else f"{math.ceil(value * 100) / 100:.2f}"


def audit_table(checks: pd.DataFrame) -> Table:
    rows: list[list[Cell | str]] = [
        [
            *(row.variant, row.check, row.subject, Cell(row.verdict, bold=row.verdict == "violated")),
            *(row.evidence, format_loss(row.claimed), _bound(row.lower_bound)),
            "" if math.isinf(row.reachable) else _bound(row.reachable),
            _rounded_up(getattr(row, "detectable", math.nan)),
        ]
        for row in checks.itertuples()
    ]
    notes = [
        "The true epsilon is at least the lower bound: on a pair, that of the text output; on worst-case "
        "inputs, that of the private step on which the claim rests. An audit can never prove a claim.",
        "Reachable: the largest bound that this many trials could show. Detectable: the smallest true "
        "epsilon that they would flag four times in five, if the leak shows in the commonest outputs.",
        *(f"{name}: {said}" for name, said in power_of_each(checks).items()),
    ]
    claims = checks[~checks["verdict"].isin(["no claim", "not tested"])]
    if blind := (claims["reachable"] <= claims["claimed"]).sum():
        notes.append(f"In {blind} of the games the claim is out of reach, so they could not have refuted it.")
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


def verdict_of_each(checks: pd.DataFrame) -> dict[str, str]:
    verdicts = ("violated", "not refuted", "inconclusive", "not tested", "no claim")
    return {
        name: min(rows["verdict"], key=verdicts.index) for name, rows in checks.groupby("variant", sort=False)
    }


def _power(checks: pd.DataFrame) -> str:
    games = checks[(checks["verdict"] == "not refuted") & checks["detectable"].notna()]
    able = games[games["detectable"] < math.inf]
    if len(able):
        best = able.iloc[(able["detectable"] / able["claimed"].clip(lower=1e-9)).argmin()]
        said = (
            f"With {best['trials']:,} trials, the smallest violation that the game had the power to find is "
            f"an epsilon of {_rounded_up(best['detectable'])} where {format_loss(best['claimed'])} is "
            f"claimed ({best['subject']})."
        )
    else:
        said = f"With {checks['trials'].max():,} trials, the game had no power to find any violation."
    return said + " The check of log-ratios finds any excess on its inputs." * bool(
        (checks["check"] == "log-ratio").any()
    )


def power_of_each(checks: pd.DataFrame) -> dict[str, str]:
    """Say what the audit could have found, where it found nothing. Older audits did not record it."""
    verdicts = verdict_of_each(checks)
    return {
        name: _power(rows)
        for name, rows in checks.groupby("variant", sort=False)
        if verdicts[name] in ("not refuted", "inconclusive")
        and "detectable" in rows
        and rows["detectable"].notna().any()
    }


def audit_verdicts(checks: pd.DataFrame, with_power: bool = False) -> list[str]:
    """A sentence or two per variant."""
    power = power_of_each(checks) if with_power else {}
    return [
        f"{name}: {verdict}. {power.get(name, '')}".strip()
        for name, verdict in verdict_of_each(checks).items()
    ]


def refuted_variants(checks: pd.DataFrame) -> list[str]:
    return list(checks.loc[checks["verdict"] == "violated", "variant"].unique())
