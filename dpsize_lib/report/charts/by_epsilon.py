"""Utility, cosine and linkage against the true epsilon per document."""

import math

import numpy as np
import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.report.charts.chart import Chart, Level, Series, Tag
from dpsize_lib.report.charts.style import Style, budget_text
from dpsize_lib.report.tables.by_epsilon import describe_loss
from dpsize_lib.store.paths import ORIGINAL

_Y_TITLES = {
    "utility": "Utility (%)",
    "cosine": "Cosine with the original",
    "linked": "Linked (%, lower is better)",
}
_UNBOUNDED_WIDTH = 0.8
"""The decades over which the variants without a bound are spread."""


def _horizontal_axis(rows: pd.DataFrame) -> tuple[pd.Series, dict[float, str]]:
    """Return each variant's place, and the label of each tick.

    Variants with no bound stand to the right of all numbers, side by side in the order of their budgets.
    """
    losses = rows["epsilon_per_document"]
    bounded = losses[losses < math.inf]
    ticks = {}
    last_power = 0
    if len(bounded):
        first_power = math.floor(math.log10(bounded.min()))
        last_power = math.ceil(math.log10(bounded.max()))
        ticks = {10.0**power: f"{10.0**power:,.12g}" for power in range(first_power, last_power + 1)}
    is_unbounded = losses == math.inf
    if not is_unbounded.any():
        return losses, ticks

    unbounded = rows[is_unbounded].sort_values(["mechanism", "epsilon"])
    columns = pd.Series(range(len(unbounded)), unbounded.index)
    offsets = _UNBOUNDED_WIDTH * ((columns + 0.5) / len(columns) - 0.5)
    places = losses.mask(is_unbounded, 10 ** (last_power + 1 + offsets))
    if not bounded.max() > 10.0**last_power / 3:  # The last number is not needed, and would touch "no bound".
        ticks.pop(10.0**last_power, None)
    ticks[10.0 ** (last_power + 1)] = "no bound"
    return places, ticks


def _points(rows: pd.DataFrame, metric: str, places: pd.Series) -> pd.DataFrame:
    """Return the variants that have a value of this metric, as the points of a series."""
    low = rows.get(f"{metric}_low", np.nan)
    high = rows.get(f"{metric}_high", np.nan)
    points = rows.assign(x=places, y=rows[metric], low=low, high=high).dropna(subset="y")
    hover = []
    for point in points.itertuples():
        loss = describe_loss(point.epsilon_per_document, point.delta, point.refuted)
        hover.append(f"{point.variant}: {point.y:.3g} at {point.rows:,} rows\nepsilon {loss}")
    return points.assign(hover=hover)


def _series(mechanism: str, points: pd.DataFrame, style: Style) -> Series:
    """Return a mechanism's series, with each point's budget. Only points with a bound are joined."""
    tags = []
    for x, y, budget in zip(points["x"], points["y"], points["epsilon"], strict=True):
        if text := budget_text(budget):
            tags.append(Tag(x, y, text))
    return Series(
        label=style.label(mechanism),
        mechanism=mechanism,
        look=style.looks[mechanism],
        points=points.assign(size=[style.marker_size(mechanism, budget) for budget in points["epsilon"]]),
        tags=tags,
        warnings=["claimed"] if has_flag(points, "claimed").any() else [],
        joined=bool((points["epsilon_per_document"] < math.inf).all()),
    )


def _levels(rows: pd.DataFrame, metric: str, style: Style) -> list[Level]:
    """Return the line of chance, and a line in its own colour for the original text and for scrubbing."""
    levels = [Level("chance", rows["chance"].iloc[0])] if metric == "utility" else []
    yardsticks = rows[(rows["variant"] == ORIGINAL) | rows["scrub"]].dropna(subset=metric)
    for variant, height in zip(yardsticks["variant"], yardsticks[metric], strict=True):
        dash = "dash" if variant == ORIGINAL else "dashdot"
        levels.append(Level(style.label(variant), height, dash, style.looks[variant].color))
    return levels


def _chart(dataset: str, rows: pd.DataFrame, metric: str, style: Style) -> Chart | None:
    """Return one dataset's chart of one metric, or None if no variant has a value of it."""
    is_original = rows["variant"] == ORIGINAL
    shown = rows[~has_flag(rows, "control") & ~is_original & (rows["epsilon_per_document"] > 0)]
    if shown[metric].isna().all():
        return None
    places, ticks = _horizontal_axis(shown)
    mechanisms = _points(shown, metric, places).groupby("mechanism", sort=False)
    return Chart(
        dataset=dataset,
        title=f"{style.label(dataset)}: {metric}",
        x_title="True epsilon per document",
        y_title=_Y_TITLES[metric],
        series=[_series(mechanism, points, style) for mechanism, points in mechanisms],
        levels=_levels(rows, metric, style),
        ticks=ticks,
        y_range=(-3, 106) if metric == "linked" else None,
    )


def by_epsilon_charts(compared: pd.DataFrame, style: Style) -> list[Chart]:
    """Return the charts of each dataset, from what `analysis.by_epsilon` returns."""
    charts = []
    for dataset, rows in style.shown(compared).groupby("dataset", sort=False):
        for metric in _Y_TITLES:
            chart = _chart(dataset, rows, metric, style)
            if chart is not None:
                charts.append(chart)
    return charts
