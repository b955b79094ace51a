"""Charts for the page, as the JSON that Plotly's script draws.

They are plain dictionaries, since Plotly's own classes take far longer to check them than to build them.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from dpsize_lib.report.charts.chart import Chart, Level, Series

Spec = dict[str, Any]

_AXIS = {"gridcolor": "#e8e8e8", "zerolinecolor": "#bbb", "automargin": True, "fixedrange": True}
_LEGEND = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0, "font": {"size": 12}}
_PIXELS_PER_POINT = 1.7


def _rounded(values: Iterable[float]) -> list[float | None]:
    """Return the values with six digits, which keeps the page small. JSON has only null for the others."""
    return [float(f"{value:.6g}") if abs(value) < float("inf") else None for value in values]


def _error_bars(centre: pd.Series, low: pd.Series, high: pd.Series) -> Spec:
    return {
        "array": _rounded(high - centre),
        "arrayminus": _rounded(centre - low),
        "thickness": 1,
        "width": 0,
    }


def _identity(series: Series) -> Spec:
    """Return what ties a trace to its series: the legend hides it by name, and the page by mechanism."""
    return {"type": "scatter", "legendgroup": series.name, "meta": series.mechanism, "name": series.name}


def _accessory(series: Series) -> Spec:
    """Return what all traces of a series have, but for its points."""
    return _identity(series) | {"showlegend": False, "hoverinfo": "skip"}


def _curve_traces(series: Series) -> Iterator[Spec]:
    """Yield the band and the line of a fitted curve, if the series has one."""
    band = series.band
    if band is None:
        return
    color = series.look.color
    shared = _accessory(series) | {"mode": "lines"}
    # The band's outline runs along its low end, and back along its high end.
    x = _rounded(band["rows"])
    outline = {"x": x + x[::-1], "y": _rounded(band["low"]) + _rounded(band["high"])[::-1]}
    yield shared | outline | {"fill": "toself", "fillcolor": color, "opacity": 0.12, "line": {"width": 0}}
    for part, dash in series.curve_parts():
        line = {"color": color, "dash": dash, "width": 1.5}
        yield shared | {"x": _rounded(part["rows"]), "y": _rounded(part["value"]), "line": line}


def _point_trace(series: Series) -> Spec:
    """Return the measured points with their error bars. The legend shows the first, so none is hollow."""
    points = series.points
    if "hollow" in points:
        points = points.iloc[::-1]
    color, marker = series.look
    hollow = points.get("hollow", [False] * len(points))
    trace = _identity(series) | {
        "x": _rounded(points["x"]),
        "y": _rounded(points["y"]),
        "mode": "lines+markers" if series.joined else "markers",
        "line": {"color": color, "width": 1.5, "dash": "dash" if series.dashed else "solid"},
        "marker": {
            "symbol": [f"{marker}-open" if is_hollow else marker for is_hollow in hollow],
            "size": _rounded(_PIXELS_PER_POINT * points["size"]),
            "color": color,
            "opacity": 1,
            "line": {"width": 0},
        },
        "error_y": _error_bars(points["y"], points["low"], points["high"]),
        # <br> is Plotly's own notation for a line break.
        "hovertext": [f"{series.name}\n{text}".replace("\n", "<br>") for text in points["hover"]],
        "hoverinfo": "text",
    }
    if "x_low" in points:
        trace["error_x"] = _error_bars(points["x"], points["x_low"], points["x_high"])
    return trace


def _budget_trace(series: Series) -> Spec:
    """Return the budgets that stand beside the points."""
    return _accessory(series) | {
        "x": _rounded(tag.x for tag in series.tags),
        "y": _rounded(tag.y for tag in series.tags),
        "text": [f"\N{NO-BREAK SPACE}\N{NO-BREAK SPACE}{tag.text}" for tag in series.tags],
        "mode": "text",
        "textposition": "top right",
        "textfont": {"color": series.look.color, "size": 11},
        "cliponaxis": False,
    }


def _traces(chart: Chart) -> Iterator[Spec]:
    """Yield all that a chart draws, but for its horizontal lines."""
    for series in chart.series:
        yield from _curve_traces(series)
        yield _point_trace(series)
        if series.tags:
            yield _budget_trace(series)
    if chart.has_hollow:  # This draws nothing but an entry in the legend.
        marker = {"symbol": "circle-open", "size": 9, "color": "#666"}
        yield {"x": [None], "y": [None], "mode": "markers", "marker": marker, "name": chart.hollow}
    if chart.front is not None and chart.has_front:
        yield {
            "x": _rounded(chart.front["x"]),
            "y": _rounded(chart.front["y"]),
            "mode": "lines",
            "line": {"color": "rgba(120,120,120,0.3)", "width": 7},
            "name": "frontier",
            "hoverinfo": "skip",
        }


def _level_shape(level: Level) -> Spec:
    [height] = _rounded([level.height])
    ends = {"xref": "x domain", "x0": 0, "x1": 1, "yref": "y", "y0": height, "y1": height}
    line = {"color": level.color, "dash": level.dash, "width": 1}
    return ends | {"type": "line", "line": line, "name": level.label, "showlegend": True}


def _x_scale(chart: Chart) -> Spec:
    """Return the type and the ticks of the horizontal axis."""
    if chart.ticks:
        return {"type": "log", "tickvals": list(chart.ticks), "ticktext": list(chart.ticks.values())}
    if chart.log_x:
        return {"type": "log", "dtick": "D2", "tickformat": "~s"}
    return {}


def chart_spec(chart: Chart) -> Spec:
    """Return the `data` and the `layout` from which the page's script draws a chart."""
    y_axis: Spec = _AXIS | {"title": {"text": chart.y_title}}
    if chart.y_range:
        y_axis["range"] = list(chart.y_range)
    layout = {
        "font": {"family": "system-ui, sans-serif", "size": 13},
        "margin": {"l": 55, "r": 25, "t": 15, "b": 45},
        "xaxis": _AXIS | _x_scale(chart) | {"title": {"text": chart.x_title}},
        "yaxis": y_axis,
        "shapes": [_level_shape(level) for level in chart.levels],
        "legend": _LEGEND,
        "showlegend": True,
        "hovermode": "closest",
    }
    return {"data": list(_traces(chart)), "layout": layout}
