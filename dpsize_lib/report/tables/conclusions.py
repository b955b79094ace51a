"""Tables of the slopes on size, and of the rows that a target needs."""

import math
from typing import NamedTuple

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.curves import FEWEST_SIZES, REACH, RowsNeeded
from dpsize_lib.formats.table import Cell, Table, fixed, p_value
from dpsize_lib.report.tables.attacks import attack_table
from dpsize_lib.report.tables.cells import HEADINGS, Cells, with_interval
from dpsize_lib.report.tables.lengths import length_table
from dpsize_lib.report.tables.measures import attacker_table, group_table, neighbor_table, summary_table


class _Outcome(NamedTuple):
    """An outcome's name in a table, and the decimals of its slope."""

    heading: str
    decimals: int


_OUTCOMES = {
    "gamma_strongest": _Outcome(HEADINGS["gamma_strongest"], 3),
    "utility_kept": _Outcome("Share of utility kept", 3),
    "attack_kept": _Outcome("Share of attack kept", 3),
    "utility": _Outcome(HEADINGS["utility"], 2),
    "strongest": _Outcome(HEADINGS["strongest"], 2),
}


def effect_table(conclusions: Conclusions) -> Table:
    """Return each slope on log size with its test."""
    rows: list[Cells] = []
    for effect in conclusions.effects.itertuples():
        outcome = _OUTCOMES[effect.outcome]
        slope = with_interval(effect.slope, effect.low, effect.high, outcome.decimals)
        rows.append(
            [
                outcome.heading,
                effect.dataset,
                effect.variant,
                Cell(slope, bold=effect.p_holm < 0.05),
                p_value(effect.p),
                p_value(effect.p_holm),
                str(effect.observations),
            ]
        )
    notes = [
        "Per unit of log size, which is 2.7 times the rows, with 95% intervals and an intercept for each "
        "corpus and variant. Errors allow for shared baselines, validation rows and seeds. Bold: Holm's p "
        "below 0.05.",
        "Gamma is the share of utility kept less the share of attack kept, and so is its slope. A slope "
        "needs three sizes. Controls and unstable gammas are left out, and (rewrites) also leaves out "
        "unreadable ones.",
    ]
    header = ["Outcome", "Dataset", "Variant", "Slope", "p", "Holm's p", "Observations"]
    without_rows = "No effect of size was estimated, since a slope needs three sizes."
    return Table(
        "Effect of size", conclusions.effects, header, rows, notes, text_columns=3, without_rows=without_rows
    )


def _two_digits(count: float) -> str:
    """Return a count rounded to two significant digits."""
    rounded = float(f"{count:.2g}")
    return f"{rounded:,.0f}"


def describe_rows_needed(needed: RowsNeeded) -> str:
    """Return the rows with their interval, as in "1,200 (900 or more)", or nothing without an estimate."""
    if not math.isfinite(needed.rows):
        return ""
    upper_end = f"to {_two_digits(needed.rows_high)}" if math.isfinite(needed.rows_high) else "or more"
    return f"{_two_digits(needed.rows)} ({_two_digits(needed.rows_low)} {upper_end})"


def curve_table(conclusions: Conclusions) -> Table:
    """Return the rows at which each learning curve meets its target."""
    rows = [
        [
            needed.dataset,
            needed.variant,
            _OUTCOMES[needed.metric].heading,
            needed.status,
            fixed(needed.target, 1),
            "" if needed.status == "met at the smallest size" else describe_rows_needed(needed),
            fixed(needed.backtest_error, 1),
        ]
        for needed in conclusions.needed.itertuples()
    ]
    notes = [
        "The rows at which a fitted power law reaches the target, with a 95% interval. Unless the study sets "
        "targets, they are 90% (utility) and 50% (attacker) of the way from chance to the score on original "
        "text.",
        "Back-test: the largest size's score as predicted from the smaller ones, less the measured score. "
        f"Above {conclusions.settings.backtest_error:g} points, extrapolation is declined. Out of reach: not "
        f"within {REACH} times the largest size. A curve needs {FEWEST_SIZES} sizes.",
    ]
    header = ["Dataset", "Variant", "Score", "Status", "Target", "Rows needed", "Back-test error"]
    return Table("Rows needed for a target", conclusions.needed, header, rows, notes, text_columns=4)


def conclusion_tables(
    conclusions: Conclusions, whole_file: pd.DataFrame, named_groups: bool = True
) -> dict[str, Table]:
    """Return all tables that follow from the measures, by the name of their file."""
    measures = conclusions.measures
    return {
        "summary": summary_table(measures, conclusions.settings),
        "size_effects": effect_table(conclusions),
        "rows_needed": curve_table(conclusions),
        "attacks": attack_table(measures, whole_file),
        "by_length": length_table(measures),
        "attackers": attacker_table(measures),
        "neighbors": neighbor_table(measures, conclusions.settings),
        "groups": group_table(measures, named_groups),
    }
