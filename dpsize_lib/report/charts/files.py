"""Charts as PDF, SVG and PNG, drawn by Matplotlib."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.report.charts.chart import Chart, Series

_MARKERS = {
    "circle": "o",
    "square": "s",
    "triangle-up": "^",
    "diamond": "D",
    "triangle-down": "v",
    "cross": "P",
    "star": "*",
    "x": "X",
}
_DASHES = {"solid": "-", "dot": ":", "dash": "--", "dashdot": "-."}
_SAVING: Any = {"svg.hashsalt": "dpsize", "pdf.fonttype": 42}
"""A fixed salt gives the same bytes each time. Fonts are TrueType, since publishers refuse Type 3."""
_NO_DATES: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}


def _draw_series(axes: Axes, series: Series) -> None:
    """Draw a series: its fitted curve, its error bars, and its points over them."""
    points = series.points
    color = series.color
    x = points["x"]
    y = points["y"]
    band = series.band
    if band is not None:
        axes.fill_between(band["rows"], band["low"], band["high"], color=color, alpha=0.12, linewidth=0)
    for part, dash in series.curve_parts():
        axes.plot(part["rows"], part["value"], _DASHES[dash], color=color, linewidth=1.2)

    if "low" in points:
        x_errors = [x - points["x_low"], points["x_high"] - x] if "x_low" in points else None
        y_errors = [y - points["low"], points["high"] - y]
        axes.errorbar(x, y, y_errors, x_errors, fmt="none", ecolor=color, elinewidth=0.9)

    marker = _MARKERS[series.marker]
    line = ""
    if series.joined:
        line = "--" if series.dashed else "-"
    axes.plot(x, y, marker=marker, linestyle=line, linewidth=1.2, color=color, label=series.name)
    if "hollow" in points:
        axes.plot(x[points["hollow"]], y[points["hollow"]], marker, color=color, mfc="white")


def _set_scales(axes: Axes, chart: Chart) -> None:
    """Set the range and the ticks of both axes."""
    if chart.log_x and chart.series:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    if chart.y_range:
        axes.set_ylim(chart.y_range)
    if chart.ticks:
        axes.set_xticks(list(chart.ticks), list(chart.ticks.values()))
        axes.minorticks_off()
        axes.set_xlim(right=1.2 * axes.get_xlim()[1])


def _add_labels(axes: Axes, chart: Chart) -> None:
    """Add the titles, the note, the grid and the legend."""
    axes.set(title=chart.title, xlabel=f"{chart.x_title}\n{chart.note}".strip(), ylabel=chart.y_title)
    axes.xaxis.label.set_fontsize(8 if chart.note else 10)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    if not chart.series:
        return
    placement: dict[str, Any] = {}
    if chart.ticks:
        placement = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": 3}
    axes.legend(fontsize=8, title=chart.legend_title, title_fontsize=8, **placement)


def _draw_chart(axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        _draw_series(axes, series)
    if chart.has_hollow:  # This draws nothing but an entry in the legend.
        axes.plot([], [], "o", color="0.4", mfc="white", label=chart.hollow)
    front = chart.front
    if front is not None and len(front) > 1:
        axes.plot(front["x"], front["y"], color="0.6", linewidth=5, alpha=0.4, label="frontier", zorder=0)
    for line in chart.lines:
        axes.axhline(line.height, color="0.5", linestyle=_DASHES[line.dash], label=line.label)
    _set_scales(axes, chart)
    _add_labels(axes, chart)


def chart_figure(
    charts: Sequence[Chart],
    in_one_row: bool = False,
    empty: str = "Nothing to plot: it needs a dataset with an attribute.",
    note: str = "",
    per_row: int = 2,
) -> Figure:
    """Draw the charts with `per_row` to a row, or else all `in_one_row` and on one vertical scale.

    Without any chart, the figure shows the sentence `empty`.
    """
    places = max(1, len(charts))
    columns = places if in_one_row else min(per_row, places)
    rows = math.ceil(places / columns)
    chart_width = 4 if columns > 2 else 5.6
    figure = Figure(figsize=(chart_width * columns, 4.2 * rows), layout="constrained")
    for number, chart in enumerate(charts, start=1):
        shared_axes = figure.axes[0] if in_one_row and figure.axes else None
        _draw_chart(figure.add_subplot(rows, columns, number, sharey=shared_axes), chart)
    if not charts:
        figure.text(0.5, 0.5, empty, ha="center")
    if note:
        figure.supxlabel(note, fontsize=9)
    return figure


def save_figure(figure: Figure, paths: Sequence[Path]) -> None:
    """Write the figure to each path, in the format that its suffix names."""
    for path in paths:
        with atomic_path(path) as scratch, matplotlib.rc_context(_SAVING):
            figure.savefig(scratch, dpi=130, metadata=_NO_DATES[path.suffix])
