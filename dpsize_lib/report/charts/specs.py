"""Charts for the page, as Plotly's figures."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from dpsize_lib.report.charts.chart import Chart, Series

_AXIS = {"gridcolor": "#e8e8e8", "zerolinecolor": "#bbb", "automargin": True, "fixedrange": True}
_LEGEND = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0, "font_size": 12}


def _rounded(values: pd.Series) -> list[float | None]:
    """Return the values with six digits, which keeps the page small, and with None for a missing one."""
    return [None if pd.isna(value) else float(f"{value:.6g}") for value in values]


def _error_bars(centre: pd.Series, low: pd.Series, high: pd.Series) -> dict[str, Any]:
    return {
        "array": _rounded(high - centre),
        "arrayminus": _rounded(centre - low),
        "thickness": 1,
        "width": 0,
    }


def _identity(series: Series) -> dict[str, Any]:
    """Return what ties a trace to its series: the legend hides it by name, and the page by mechanism."""
    return {"legendgroup": series.name, "meta": series.mechanism, "name": series.name}


def _curve_traces(series: Series) -> Iterator[go.Scatter]:
    """Yield the band and the line of a fitted curve, if the series has one."""
    band = series.band
    if band is None:
        return
    shared = _identity(series) | {"showlegend": False, "hoverinfo": "skip", "mode": "lines"}
    # The band's outline runs along its low end, and back along its high end.
    x = _rounded(band["rows"])
    y = _rounded(band["low"]) + _rounded(band["high"])[::-1]
    yield go.Scatter(
        x=x + x[::-1], y=y, fill="toself", fillcolor=series.color, opacity=0.12, line_width=0, **shared
    )
    for part, dash in series.curve_parts():
        line = {"color": series.color, "dash": dash, "width": 1.5}
        yield go.Scatter(x=_rounded(part["rows"]), y=_rounded(part["value"]), line=line, **shared)


def _point_trace(series: Series) -> go.Scatter:
    """Return the measured points with their error bars."""
    points = series.points
    hollow = points.get("hollow", [False] * len(points))
    symbols = [f"{series.marker}-open" if is_hollow else series.marker for is_hollow in hollow]
    return go.Scatter(
        x=_rounded(points["x"]),
        y=_rounded(points["y"]),
        mode="lines+markers" if series.joined else "markers",
        line={"color": series.color, "width": 1.5},
        marker={"symbol": symbols, "size": 9, "color": series.color},
        error_y=_error_bars(points["y"], points["low"], points["high"]),
        error_x=_error_bars(points["x"], points["x_low"], points["x_high"]) if "x_low" in points else None,
        # <br> is Plotly's own notation for a line break.
        hovertext=[f"{series.name}\n{text}".replace("\n", "<br>") for text in points["hover"]],
        hoverinfo="text",
        **_identity(series),
    )


def _x_scale(chart: Chart) -> dict[str, Any]:
    """Return the type and the ticks of the horizontal axis."""
    if chart.ticks:
        return {"type": "log", "tickvals": list(chart.ticks), "ticktext": list(chart.ticks.values())}
    if chart.log_x:
        return {"type": "log", "dtick": "D2", "tickformat": "~s"}
    return {}


def chart_spec(chart: Chart) -> dict[str, Any]:
    """Return the `data` and the `layout` from which the page's script draws a chart."""
    traces: list[go.Scatter] = []
    for series in chart.series:
        traces += _curve_traces(series)
        traces.append(_point_trace(series))
    figure = go.Figure(traces)
    if chart.has_hollow:  # This draws nothing but an entry in the legend.
        marker = {"symbol": "circle-open", "size": 9, "color": "#666"}
        figure.add_scatter(x=[None], y=[None], mode="markers", marker=marker, name=chart.hollow)
    if chart.front is not None and len(chart.front) > 1:
        figure.add_scatter(
            x=_rounded(chart.front["x"]),
            y=_rounded(chart.front["y"]),
            mode="lines",
            line={"color": "rgba(120,120,120,0.3)", "width": 7},
            name="frontier",
            hoverinfo="skip",
        )
    for level in chart.lines:
        line = {"color": "#777", "dash": level.dash, "width": 1}
        figure.add_hline(level.height, line=line, name=level.label, showlegend=True)
    figure.update_layout(
        template="none",
        font={"family": "system-ui, sans-serif", "size": 13},
        margin={"l": 55, "r": 10, "t": 10, "b": 45},
        xaxis=_AXIS | _x_scale(chart) | {"title": chart.x_title},
        yaxis=_AXIS | {"title": chart.y_title, "range": chart.y_range},
        legend=_LEGEND,
        showlegend=True,
        hovermode="closest",
    )
    return json.loads(figure.to_json())
