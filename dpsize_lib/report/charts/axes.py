"""One chart, drawn by Matplotlib into axes whose place is fixed."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator
from matplotlib.transforms import offset_copy

from dpsize_lib.report.charts.chart import Chart, Series
from dpsize_lib.report.charts.legend import DASHES, FRONTIER_LINE, MARKERS

_TAG_SIZE = 8
_TAG_OFFSET = (4.5, -4.5)
"""How far a budget stands to the right of its point and above it, in points. Most lines rise to the right."""


def _segments(starts: pd.Series, ends: pd.Series) -> np.ndarray:
    """Return one coordinate of a line that runs from each start to its end, with a gap after each."""
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()


def _draw_series(axes: Axes, series: Series) -> None:
    """Draw a series: its line or fitted curve, its error bars, and its points over them."""
    points = series.points
    color = series.look.color
    x = points["x"].to_numpy(float)
    y = points["y"].to_numpy(float)
    if series.joined:
        axes.plot(x, y, "--" if series.dashed else "-", color=color)
    if series.band is not None:
        edges = series.band[["rows", "low", "high"]].to_numpy().T
        axes.fill_between(*edges, color=color, alpha=0.12, linewidth=0)
    for part, dash in series.curve_parts():
        axes.plot(part["rows"].to_numpy(), part["value"].to_numpy(), DASHES[dash], color=color)
    if "low" in points:
        axes.plot(_segments(x, x), _segments(points["low"], points["high"]), color=color, linewidth=0.8)
    if "x_low" in points:
        axes.plot(_segments(points["x_low"], points["x_high"]), _segments(y, y), color=color, linewidth=0.8)
    faces = np.where(points.get("hollow", [False]), "white", color)
    areas = points["size"].to_numpy() ** 2
    marker = MARKERS[series.look.marker]
    axes.scatter(x, y, areas, marker=marker, facecolors=faces, edgecolors=color, linewidths=0.9, zorder=3)


def _log_ticks(axes: Axes) -> LogLocator:
    """Return ticks that leave room for numbers such as 100,000, however many decades the axis spans."""
    left, right = axes.get_xlim()
    inches = axes.bbox.width / axes.figure.dpi
    inches_per_decade = inches / math.log10(right / left)
    if inches_per_decade > 1.8:
        return LogLocator(subs=(1, 2, 5))
    return LogLocator(subs=(1, 3) if inches_per_decade > 1.1 else (1,))


def _set_scales(axes: Axes, chart: Chart) -> None:
    """Set the range and the ticks of both axes. The right margin leaves room for the budgets."""
    axes.margins(x=0.09, y=0.07)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if chart.y_range:
        axes.set_ylim(chart.y_range)
    if chart.log_x and chart.series:
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.xaxis.set_major_locator(_log_ticks(axes))
        axes.xaxis.set_major_formatter("{x:,.0f}")
    if chart.ticks:
        axes.set_xticks(list(chart.ticks), list(chart.ticks.values()))
        axes.set_xlim(right=1.2 * axes.get_xlim()[1])


def write_budgets(axes: Axes, chart: Chart) -> None:
    """Write each budget beside its point. One that would cover a higher one moves down."""
    axes.autoscale_view()
    tags = [(tag, series.look.color) for series in chart.series for tag in series.tags]
    taken: list[tuple[float, float, float]] = []
    for tag, color in sorted(tags, key=lambda entry: -entry[0].y):
        left, height = axes.transData.transform((tag.x, tag.y)) * 72 / axes.figure.dpi
        right = left + 0.55 * _TAG_SIZE * len(tag.text)
        free_height = height
        for other_left, other_right, other_height in taken:
            if left < other_right and other_left < right:
                free_height = min(free_height, other_height - _TAG_SIZE)
        taken.append((left, right, free_height))
        shift = _TAG_OFFSET[1] + free_height - height
        transform = offset_copy(axes.transData, axes.get_figure(root=True), _TAG_OFFSET[0], shift, "points")
        axes.text(tag.x, tag.y, tag.text, transform=transform, color=color, size=_TAG_SIZE, va="center")


def draw_chart(axes: Axes, chart: Chart) -> None:
    """Draw all of a chart but its titles, its legend and its budgets."""
    for series in chart.series:
        _draw_series(axes, series)
    if chart.front is not None and chart.has_front:
        axes.plot(chart.front["x"].to_numpy(), chart.front["y"].to_numpy(), **FRONTIER_LINE)
    for level in chart.levels:
        axes.axhline(level.height, color=level.color, linestyle=DASHES[level.dash], linewidth=1)
    _set_scales(axes, chart)
