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
from dpsize_lib.report.charts.chart import MARKERS, Chart, Series

_MARKERS = dict(zip([*MARKERS, "x"], "os^DvP*X", strict=True))
_DASHES = {"dot": ":", "dash": "--", "dashdot": "-."}
_SAVING: Any = {"svg.hashsalt": "dpsize", "pdf.fonttype": 42}
"""TrueType, since publishers refuse Type 3 fonts."""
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
    if "low" in points:
        across = [x - points["x_low"], points["x_high"] - x] if "x_low" in points else None
        along = [y - points["low"], points["high"] - y]
        axes.errorbar(x, y, along, across, fmt="none", ecolor=series.color, elinewidth=0.9)
    line = "" if not series.joined else "--" if series.dashed else "-"
    axes.plot(x, y, marker=marker, linestyle=line, linewidth=1.2, color=series.color, label=series.name)
    if "hollow" in points:
        axes.plot(x[points["hollow"]], y[points["hollow"]], marker, color=series.color, mfc="white")


def _draw(axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        _draw_series(axes, series)
    if chart.has_hollow:
        axes.plot([], [], "o", color="0.4", mfc="white", label=chart.hollow)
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
    for name, height, dash in chart.lines:
        axes.axhline(height, color="0.5", linestyle=_DASHES[dash], label=name)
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
    axes.set(title=chart.title, xlabel=f"{chart.x_title}\n{chart.note}".strip(), ylabel=chart.y_title)
    axes.xaxis.label.set_fontsize(8 if chart.note else 10)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    if chart.series:
        below: dict[str, Any] = (
            {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": 3} if chart.ticks else {}
        )
        axes.legend(fontsize=8, title=chart.legend_title, title_fontsize=8, **below)


def chart_figure(
    charts: Sequence[Chart],
    in_one_row: bool = False,
    empty: str = "Nothing to plot: it needs a dataset with an attribute.",
    note: str = "",
    per_row: int = 2,
) -> Figure:
    """So many charts to a row, or else all `in_one_row` and on one vertical scale."""
    columns = (len(charts) if in_one_row else min(per_row, len(charts))) or 1
    rows, width = math.ceil(len(charts) / columns) or 1, 4 if columns > 2 else 5.6
    figure = Figure(figsize=(width * columns, 4.2 * rows), layout="constrained")
    for number, chart in enumerate(charts, start=1):
        shared = figure.axes[0] if in_one_row and figure.axes else None
        _draw(figure.add_subplot(rows, columns, number, sharey=shared), chart)
    if not charts:
        figure.text(0.5, 0.5, empty, ha="center")
    if note:
        figure.supxlabel(note, fontsize=9)
    return figure


def save_figure(figure: Figure, paths: Sequence[Path]) -> None:
    """Each path gets the format that its suffix names."""
    for path in paths:
        with atomic_path(path) as scratch, matplotlib.rc_context(_SAVING):
            figure.savefig(scratch, dpi=130, metadata=_NO_DATES[path.suffix])
