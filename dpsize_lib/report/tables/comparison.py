"""The answers of `dpsize compare`, from the measures of one dataset at its largest size."""

import math
from collections.abc import Mapping

import pandas as pd

from dpsize_lib.analysis.comparison import Tradeoff, common_levels, estimate_of, paired
from dpsize_lib.analysis.flags import VARIANT_FLAGS, split_flags
from dpsize_lib.analysis.lengths import HEADINGS
from dpsize_lib.analysis.measures import select
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.table import Cell, Table, fixed
from dpsize_lib.metrics.bootstrap import Estimate
from dpsize_lib.report.tables.measures import flag_notes, ranged
from dpsize_lib.report.tables.scores import marks

EPSILON = "epsilon_per_document"
LEVELS = HEADINGS | {EPSILON: "Epsilon per document"}
_MEASURES = {"utility": "Utility", **HEADINGS, "gamma_strongest": "Gamma, strongest"}
_NOTE = (
    "Brackets hold 95% intervals, each by itself. Differences are paired by row and are in bold where their "
    "interval leaves out 0. The intervals do not cover another draw of the training rows. Attacks are those "
    "at this size, where the verdict takes their best at any size."
)


def _shown(estimate: Estimate, decimals: int = 1, is_difference: bool = False) -> Cell:
    low, high = estimate.interval()
    return Cell(ranged(estimate.value, low, high, decimals), bold=is_difference and (low > 0 or high < 0))


def _columns(difference: Estimate) -> dict[str, float]:
    return dict(zip(("difference", "low", "high"), (difference.value, *difference.interval()), strict=True))


def _named(name: str, rows: pd.DataFrame) -> Cell:
    return Cell(name, marks=marks(split_flags(*rows["flags"]), of_variant=True))


def variant_difference(measures: pd.DataFrame, first: str, second: str) -> Table:
    sides = [select(measures[measures["variant"] == name], *_MEASURES) for name in (first, second)]
    one, other = ({row.metric: row for row in side.itertuples()} for side in sides)
    data, cells = [], list[list[Cell | str]]()
    scored = measures.loc[measures["metric"] == "static", "units"].max()
    for metric in (metric for metric in _MEASURES if metric in one and metric in other):
        both = estimate_of(one[metric]), estimate_of(other[metric])
        rows = scored if metric == "strongest" else min(one[metric].units, other[metric].units)
        difference, decimals = paired(*both, rows), 1 + metric.startswith("gamma")
        data.append(
            {"metric": metric, "first": both[0].value, "second": both[1].value, **_columns(difference)}
        )
        cells.append(
            [
                _MEASURES[metric],
                *(_shown(side, decimals) for side in both),
                _shown(difference, decimals, True),
            ]
        )
    header: list[Cell | str] = ["Measure", *map(_named, (first, second), sides), "Difference"]
    notes = [f"In percent, but for gamma. {_NOTE}", *flag_notes(pd.concat(sides), VARIANT_FLAGS)]
    title = f"{first} less {second}, at {measures['rows'].iloc[0]:,} rows"
    return Table(title, pd.DataFrame(data), header, cells, notes)


def _tradeoff(measures: pd.DataFrame, name: str, at: str, losses: Mapping[str, float]) -> Tradeoff:
    utility = select(measures[measures["mechanism"] == name], "utility").sort_values("epsilon")
    if utility.empty or utility["epsilon"].isna().any():
        raise DpsizeError(
            f"'{name}' needs budgets and a dataset with a label to be compared at equal privacy."
        )
    if at == EPSILON:
        if not all(0 < losses.get(variant, math.inf) < math.inf for variant in utility["variant"]):
            raise DpsizeError(f"'{name}' has no bound per document that stands. Compare it --at linked.")
        risks = [Estimate.exact(math.log(losses[variant])) for variant in utility["variant"]]
    else:
        found = {row.variant: row for row in select(measures, at).dropna(subset="value").itertuples()}
        if missing := [variant for variant in utility["variant"] if variant not in found]:
            raise DpsizeError(
                f"The study has not measured '{at}' for {missing[0]}. Choose another with --at."
            )
        risks = [estimate_of(found[variant]) for variant in utility["variant"]]
    return Tradeoff(utility["epsilon"].tolist(), risks, list(map(estimate_of, utility.itertuples())))


def equal_privacy(
    measures: pd.DataFrame, first: str, second: str, at: str, losses: Mapping[str, float]
) -> Table:
    """`losses` has the true epsilon per document of each variant. It is interpolated in its logarithm."""
    names, plain = (first, second), math.exp if at == EPSILON else float
    curves = [_tradeoff(measures, name, at, losses) for name in names]
    scored = select(measures, "utility")["units"].min()
    data, cells = [], list[list[Cell | str]]()
    for level in common_levels(*curves):
        one, other = (curve.utility_at(level) for curve in curves)
        budgets, difference = [curve.budget_at(level) for curve in curves], paired(one, other, scored)
        data.append({at: plain(level), "first": one.value, "second": other.value, **_columns(difference)})
        shown = _shown(one), _shown(other), _shown(difference, is_difference=True)
        cells.append([fixed(plain(level), 1), *(f"{budget:.3g}" for budget in budgets), *shown])
    notes = [f"Utility in percent, read from straight lines between the budgets that were run. {_NOTE}"]
    if not cells:
        spans = (" to ".join(fixed(plain(end), 1) for end in curve.span) for curve in curves)
        nearest = [min(b.span, key=lambda end: abs(end - a.span[0])) for a, b in (curves, curves[::-1])]
        steps = (
            f"{name} at {curve.next_budget(end):g}"
            for name, curve, end in zip(names, curves, nearest, strict=True)
        )
        notes = [
            f"The two do not overlap: {first} covers {next(spans)}, and {second} {next(spans)}. Run "
            f"{' or '.join(steps)} next. That is a guess, and more budgets may be needed."
        ]
    sides = [measures[measures["mechanism"] == name] for name in names]
    header: list[Cell | str] = [
        LEVELS[at],
        *(f"Budget of {name}" for name in names),
        *map(_named, names, sides),
        "Difference",
    ]
    title = f"Utility of {first} and {second} at equal privacy, at {measures['rows'].iloc[0]:,} rows"
    notes += flag_notes(pd.concat(sides), VARIANT_FLAGS)
    return Table(title, pd.DataFrame(data), header, cells, notes)
