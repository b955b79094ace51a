"""The legend and the notes that all charts of a figure file share."""

from collections.abc import Sequence
from typing import Any

from dpsize_lib.report.charts.chart import Chart, Series
from dpsize_lib.report.charts.style import USUAL_MARKER_SIZE

MARKERS = {
    "circle": "o",
    "square": "s",
    "triangle-up": "^",
    "diamond": "D",
    "triangle-down": "v",
    "cross": "P",
    "star": "*",
    "x": "X",
}
DASHES = {"solid": "-", "dot": ":", "dash": "--", "dashdot": "-."}
FRONTIER_LINE: dict[str, Any] = {"color": "0.6", "linewidth": 5, "alpha": 0.4, "zorder": 0}


def _series_line(series: Series) -> dict[str, Any]:
    """Return how a series looks in the legend. One that has several budgets gets the usual marker."""
    sizes = series.points["size"].unique()
    return {
        "color": series.look.color,
        "marker": MARKERS[series.look.marker],
        "markersize": sizes[0] if len(sizes) == 1 else USUAL_MARKER_SIZE,
        "linestyle": "--" if series.dashed else "-",
    }


def _series_entries(charts: Sequence[Chart]) -> list[tuple[str, dict[str, Any]]]:
    """Return an entry for each series. A warning that holds in only some of the charts says in which."""
    charts_by_series: dict[tuple[str, float, str], list[tuple[Chart, Series]]] = {}
    for chart in charts:
        for series in chart.series:
            key = (series.mechanism, _series_line(series)["markersize"], series.label)
            charts_by_series.setdefault(key, []).append((chart, series))
    entries = []
    for appearances in charts_by_series.values():
        first = appearances[0][1]
        name = first.name
        if any(series.warnings != first.warnings for _, series in appearances):
            warned = [(chart, series) for chart, series in appearances if series.warnings]
            places = [f"{', '.join(series.warnings)} in {chart.dataset}" for chart, series in warned]
            name = f"{first.label} ({'; '.join(dict.fromkeys(places))})"
        entries.append((name, _series_line(first)))
    return entries


def legend_entries(charts: Sequence[Chart]) -> list[tuple[str, dict[str, Any]]]:
    """Return the text of each entry, and the properties of its line."""
    lines: dict[str, dict[str, Any]] = {}
    for chart in charts:
        if chart.has_hollow:
            lines[chart.hollow] = {"linestyle": "", "marker": "o", "color": "0.4", "mfc": "white"}
        if chart.has_front:
            lines["frontier"] = FRONTIER_LINE
        for level in chart.levels:
            if level.label:
                lines[level.label] = {"color": level.color, "linestyle": DASHES[level.dash]}
    return [*_series_entries(charts), *lines.items()]


def figure_notes(charts: Sequence[Chart]) -> list[str]:
    """Return the charts' notes, each once. One that is not on all charts begins with its chart's title."""
    notes = [chart.budget_note for chart in charts]
    is_shared = len({chart.note for chart in charts}) == 1
    for chart in charts:
        if chart.note:
            notes.append(chart.note if is_shared else f"{chart.title}: {chart.note}")
    return [note for note in dict.fromkeys(notes) if note]
