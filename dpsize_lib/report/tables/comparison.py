"""The answers of `dpsize compare`, from the measures of one dataset at its largest size."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from dpsize_lib.analysis import lengths
from dpsize_lib.analysis.comparison import Tradeoff, common_levels, estimate_of, paired
from dpsize_lib.analysis.flags import VARIANT_FLAGS
from dpsize_lib.analysis.selection import by_metric, select
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.table import Advice, Cell, Table, fixed
from dpsize_lib.metrics.bootstrap import Estimate
from dpsize_lib.report.tables.cells import HEADINGS, Cells, flag_notes, variant_cell, with_interval

EPSILON = "epsilon_per_document"
_RISKS = {metric: HEADINGS[metric] for metric in lengths.HEADINGS}
LEVELS = _RISKS | {EPSILON: "Epsilon per document"}
"""The measures of privacy in which two mechanisms can be made equal, with their names in tables."""
_MEASURES = {metric: HEADINGS[metric] for metric in ["utility", *_RISKS, "gamma_strongest"]}
_NOTE = (
    "Brackets hold 95% intervals, each by itself. Differences are paired by row and are in bold where their "
    "interval leaves out 0. The intervals do not cover another draw of the training rows. Attacks are those "
    "on one text at a time, at this size, and may do better at another size or on the whole file."
)


def _compared_cells(first: Estimate, second: Estimate, difference: Estimate, decimals: int) -> Cells:
    """Return both sides and their difference, which is bold if its interval leaves out 0."""
    low, high = difference.interval()
    return [
        Cell(with_interval(first.value, *first.interval(), decimals)),
        Cell(with_interval(second.value, *second.interval(), decimals)),
        Cell(with_interval(difference.value, low, high, decimals), bold=low > 0 or high < 0),
    ]


def _compared_columns(first: Estimate, second: Estimate, difference: Estimate) -> dict[str, float]:
    """Return both sides and their difference for the CSV."""
    low, high = difference.interval()
    sides = {"first": first.value, "second": second.value}
    return sides | {"difference": difference.value, "low": low, "high": high}


def variant_difference(measures: pd.DataFrame, first: str, second: str) -> Table:
    """Return the first variant less the second, in each measure that both have."""
    first_measures = select(measures[measures["variant"] == first], *_MEASURES)
    second_measures = select(measures[measures["variant"] == second], *_MEASURES)
    first_rows = by_metric(first_measures)
    second_rows = by_metric(second_measures)
    attacked_texts = measures.loc[measures["metric"] == "static", "units"].max()
    data = []
    rows: list[Cells] = []
    for metric, heading in _MEASURES.items():
        if metric not in first_rows or metric not in second_rows:
            continue
        if metric == "strongest":  # Its own row has no count.
            texts = attacked_texts
        else:
            texts = min(first_rows[metric].units, second_rows[metric].units)
        first_estimate = estimate_of(first_rows[metric])
        second_estimate = estimate_of(second_rows[metric])
        difference = paired(first_estimate, second_estimate, texts)
        decimals = 2 if metric.startswith("gamma") else 1
        data.append({"metric": metric, **_compared_columns(first_estimate, second_estimate, difference)})
        rows.append([heading, *_compared_cells(first_estimate, second_estimate, difference, decimals)])
    header: Cells = [
        "Measure",
        variant_cell(first, *first_measures["flags"]),
        variant_cell(second, *second_measures["flags"]),
        "Difference",
    ]
    notes = [f"In percent, but for gamma. {_NOTE}"]
    notes += flag_notes(pd.concat([first_measures, second_measures]), VARIANT_FLAGS)
    title = f"{first} less {second}, at {measures['rows'].iloc[0]:,} rows"
    return Table(title, pd.DataFrame(data), header, rows, notes)


def _log_losses(mechanism: str, variants: Sequence[str], losses: Mapping[str, float]) -> list[Estimate]:
    """Return the logarithm of each variant's epsilon per document."""
    if not all(0 < losses.get(variant, math.inf) < math.inf for variant in variants):
        raise DpsizeError(f"'{mechanism}' has no bound per document that stands. Compare it --at linked.")
    return [Estimate.exact(math.log(losses[variant])) for variant in variants]


def _measured_risks(measures: pd.DataFrame, variants: Sequence[str], metric: str) -> list[Estimate]:
    """Return each variant's value of an attack's metric."""
    row_of = {row.variant: row for row in select(measures, metric).dropna(subset="value").itertuples()}
    for variant in variants:
        if variant not in row_of:
            raise DpsizeError(
                f"The study has not measured '{metric}' for {variant}. Choose another with --at."
            )
    return [estimate_of(row_of[variant]) for variant in variants]


def _tradeoff(measures: pd.DataFrame, mechanism: str, at: str, losses: Mapping[str, float]) -> Tradeoff:
    """Return a mechanism's utility at each of its budgets, against the measure of privacy `at`."""
    utility = select(measures[measures["mechanism"] == mechanism], "utility").sort_values("epsilon")
    if utility.empty or utility["epsilon"].isna().any():
        raise DpsizeError(
            f"'{mechanism}' needs budgets and a dataset with a label to be compared at equal privacy."
        )
    variants = utility["variant"].tolist()
    if at == EPSILON:
        risks = _log_losses(mechanism, variants, losses)
    else:
        risks = _measured_risks(measures, variants, at)
    return Tradeoff(utility["epsilon"].tolist(), risks, [estimate_of(row) for row in utility.itertuples()])


def _shown_level(level: float, at: str) -> float:
    """Return a level of risk on the reader's scale, since an epsilon is interpolated in its logarithm."""
    return math.exp(level) if at == EPSILON else float(level)


def _describe_span(curve: Tradeoff, at: str) -> str:
    """Return the risks that a mechanism's budgets cover."""
    return " to ".join(fixed(_shown_level(end, at), 1) for end in curve.span)


def _budget_to_meet(curve: Tradeoff, other: Tradeoff) -> float:
    """Guess the budget at which a mechanism reaches the nearer end of the other's risks."""
    nearer_end = min(other.span, key=lambda end: abs(end - curve.span[0]))
    return curve.next_budget(nearer_end)


def equal_privacy(
    measures: pd.DataFrame, first: str, second: str, at: str, losses: Mapping[str, float]
) -> Table:
    """Return two mechanisms' utility where they are equal in `at`, or else which budgets to run next.

    `losses` has the true epsilon per document of each variant.
    """
    first_curve = _tradeoff(measures, first, at, losses)
    second_curve = _tradeoff(measures, second, at, losses)
    texts = select(measures, "utility")["units"].min()
    data = []
    rows: list[Cells] = []
    for level in common_levels(first_curve, second_curve):
        first_utility = first_curve.utility_at(level)
        second_utility = second_curve.utility_at(level)
        difference = paired(first_utility, second_utility, texts)
        shown_level = _shown_level(level, at)
        data.append({at: shown_level, **_compared_columns(first_utility, second_utility, difference)})
        rows.append(
            [
                fixed(shown_level, 1),
                f"{first_curve.budget_at(level):.3g}",
                f"{second_curve.budget_at(level):.3g}",
                *_compared_cells(first_utility, second_utility, difference, decimals=1),
            ]
        )

    no_overlap = (
        f"The two do not overlap: {first} covers {_describe_span(first_curve, at)}, and {second} "
        f"{_describe_span(second_curve, at)}."
    )
    if rows:
        note = f"Utility in percent, read from straight lines between the budgets that were run. {_NOTE}"
    else:
        note = Advice(
            f"{no_overlap} Run {first} at {_budget_to_meet(first_curve, second_curve):g} or {second} at "
            f"{_budget_to_meet(second_curve, first_curve):g} next. That is a guess, and more budgets may be "
            "needed."
        )
    first_measures = measures[measures["mechanism"] == first]
    second_measures = measures[measures["mechanism"] == second]
    header: Cells = [
        LEVELS[at],
        f"Budget of {first}",
        f"Budget of {second}",
        variant_cell(first, *first_measures["flags"]),
        variant_cell(second, *second_measures["flags"]),
        "Difference",
    ]
    notes = [note, *flag_notes(pd.concat([first_measures, second_measures]), VARIANT_FLAGS)]
    title = f"Utility of {first} and {second} at equal privacy, at {measures['rows'].iloc[0]:,} rows"
    return Table(title, pd.DataFrame(data), header, rows, notes, without_rows=no_overlap)
