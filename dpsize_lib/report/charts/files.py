"""Charts as PDF, SVG and PNG, drawn by Matplotlib."""

import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.report.charts.chart import MARKERS, Chart, Series

_MARKERS = dict(zip([*MARKERS, "x"], "os^DvP*X", strict=True))
_NO_DATES: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}


def _draw_series(axes: Axes, series: Series) -> None:
    points, marker = series.points, _MARKERS[series.marker]
    x, y = points["x"], points["y"]
    if (band := series.band) is not None:
        axes.fill_between(
            band["rows"], band["low"], band["high"], color=series.color, alpha=0.12, linewidth=0
        )
        for part, style in ((band["rows"] <= x.max() + 0.5, "-"), (band["rows"] >= x.max() - 0.5, "--")):
            axes.plot(band["rows"][part], band["value"][part], style, color=series.color, linewidth=1.2)
    across = [x - points["x_low"], points["x_high"] - x] if "x_low" in points else None
    along = [y - points["low"], points["high"] - y]
    axes.errorbar(x, y, along, across, fmt="none", ecolor=series.color, elinewidth=0.9)
    line = "-" if series.joined else ""
    axes.plot(x, y, marker=marker, linestyle=line, linewidth=1.2, color=series.color, label=series.name)
    if "hollow" in points:
        axes.plot(x[points["hollow"]], y[points["hollow"]], marker, color=series.color, mfc="white")


def _draw(axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        _draw_series(axes, series)
    if chart.front is not None and len(chart.front) > 1:
        axes.plot(
            chart.front["x"],
            chart.front["y"],
            color="0.6",
            linewidth=5,
            alpha=0.4,
            label="frontier",
            zorder=0,
        )
    if chart.level:
        axes.axhline(chart.level[1], color="0.5", linestyle=":", label=chart.level[0])
    if chart.log_x and chart.series:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(title=chart.title, xlabel=f"{chart.x_title}\n{chart.note}".strip(), ylabel=chart.y_title)
    axes.xaxis.label.set_fontsize(8 if chart.note else 10)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    if chart.series:
        axes.legend(fontsize=8)


def chart_figure(charts: Sequence[Chart]) -> Figure:
    columns, rows = min(2, len(charts)) or 1, math.ceil(len(charts) / 2) or 1
    figure = Figure(figsize=(5.6 * columns, 4.2 * rows), layout="constrained")
    for number, chart in enumerate(charts, start=1):
        _draw(figure.add_subplot(rows, columns, number), chart)
    if not charts:
        figure.text(0.5, 0.5, "Nothing to plot: it needs a dataset with an attribute.", ha="center")
    return figure


def save_figure(figure: Figure, paths: Sequence[Path]) -> None:
    """Each path gets the format that its suffix names."""
    for path in paths:
        with atomic_path(path) as scratch, matplotlib.rc_context({"svg.hashsalt": "dpsize"}):
            figure.savefig(scratch, dpi=130, metadata=_NO_DATES[path.suffix])
