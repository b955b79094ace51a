"""Tables of the slopes on size, and of the rows that a target needs."""

import math
from typing import Any

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.curves import FEWEST_SIZES, REACH
from dpsize_lib.formats.table import Cell, Table, fixed, p_value
from dpsize_lib.report.tables.attacks import attack_table
from dpsize_lib.report.tables.lengths import length_table
from dpsize_lib.report.tables.measures import (
    attacker_table,
    group_table,
    neighbor_table,
    ranged,
    summary_table,
)

OUTCOMES = {
    "gamma_strongest": ("Gamma, strongest", 3),
    "utility_kept": ("Share of utility kept", 3),
    "attack_kept": ("Share of attack kept", 3),
    "utility": ("Utility", 2),
    "strongest": ("Strongest attacker", 2),
}


def effect_table(conclusions: Conclusions) -> Table:
    rows: list[list[Cell | str]] = [
        [
            *(OUTCOMES[row.outcome][0], row.dataset, row.variant),
            Cell(ranged(row.slope, row.low, row.high, OUTCOMES[row.outcome][1]), bold=row.p_holm < 0.05),
            *(p_value(row.p), p_value(row.p_holm), str(row.observations)),
        ]
        for row in conclusions.effects.itertuples()
    ]
    notes = [
        "Per unit of log size, which is 2.7 times the rows, with 95% intervals and an intercept for each "
        "corpus and variant. Errors allow for shared baselines, validation rows and seeds. Bold: Holm's p "
        "below 0.05.",
        "Gamma is the share of utility kept less the share of attack kept, and so is its slope. A slope "
        "needs three sizes. Controls and unstable gammas are left out, and (rewrites) also leaves out "
        "unreadable ones.",
    ]
    header = ["Outcome", "Dataset", "Variant", "Slope", "p", "Holm's p", "Observations"]
    return Table("Effect of size", conclusions.effects, header, rows, notes, text_columns=3)


def rows_needed(found: Any) -> str:
    """Empty where there is no estimate."""
    if not math.isfinite(found["rows"]):
        return ""
    rows, low, high = (float(f"{found[key]:.2g}") for key in ("rows", "rows_low", "rows_high"))
    return f"{rows:,.0f} ({low:,.0f} {f'to {high:,.0f}' if math.isfinite(high) else 'or more'})"


def curve_table(conclusions: Conclusions) -> Table:
    rows = [
        [
            *(
                row["dataset"],
                row["variant"],
                OUTCOMES[row["metric"]][0],
                row["status"],
                fixed(row["target"], 1),
            ),
            "" if row["status"] == "met at the smallest size" else rows_needed(row),
            fixed(row["backtest_error"], 1),
        ]
        for row in conclusions.needed.to_dict("records")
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


def conclusion_tables(conclusions: Conclusions, named_groups: bool = True) -> dict[str, Table]:
    measures, settings = conclusions.measures, conclusions.settings
    return {
        "summary": summary_table(measures, settings),
        "size_effects": effect_table(conclusions),
        "rows_needed": curve_table(conclusions),
        "attacks": attack_table(measures),
        "by_length": length_table(measures),
        "attackers": attacker_table(measures),
        "neighbors": neighbor_table(measures, settings),
        "groups": group_table(measures, named_groups),
    }
