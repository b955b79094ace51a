"""Charts for the page, as Plotly's figures."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from dpsize_lib.report.charts.chart import Chart, Series


def _listed(values: pd.Series) -> list[float | None]:
    return [None if pd.isna(value) else float(f"{value:.6g}") for value in values]


def _bars(points: pd.DataFrame, centre: str, low: str, high: str) -> dict[str, Any]:
    above, below = _listed(points[high] - points[centre]), _listed(points[centre] - points[low])
    return {"array": above, "arrayminus": below, "thickness": 1, "width": 0}


def _traces(series: Series) -> Iterator[go.Scatter]:
    points = series.points
    shared = {"legendgroup": series.name, "meta": series.mechanism, "name": series.name}
    if (band := series.band) is not None:
        quiet = shared | {"showlegend": False, "hoverinfo": "skip", "mode": "lines"}
        x, y = _listed(band["rows"]), _listed(band["low"]) + _listed(band["high"])[::-1]
        yield go.Scatter(
            x=x + x[::-1], y=y, fill="toself", fillcolor=series.color, opacity=0.12, line_width=0, **quiet
        )
        largest = points["x"].max()
        for part, dash in (
            (band[band["rows"] <= largest + 0.5], "solid"),
            (band[band["rows"] >= largest - 0.5], "dash"),
        ):
            line = {"color": series.color, "dash": dash, "width": 1.5}
            yield go.Scatter(x=_listed(part["rows"]), y=_listed(part["value"]), line=line, **quiet)
    hollow = points.get("hollow", [False] * len(points))
    yield go.Scatter(
        x=_listed(points["x"]),
        y=_listed(points["y"]),
        mode="lines+markers" if series.joined else "markers",
        line={"color": series.color, "width": 1.5},
        marker={
            "symbol": [series.marker + "-open" * one for one in hollow],
            "size": 9,
            "color": series.color,
        },
        error_y=_bars(points, "y", "low", "high"),
        error_x=_bars(points, "x", "x_low", "x_high") if "x_low" in points else None,
        hovertext=[f"{series.name}\n{text}".replace("\n", "<br>") for text in points["hover"]],
        hoverinfo="text",
        **shared,
    )


def chart_spec(chart: Chart) -> dict[str, Any]:
    figure = go.Figure([trace for series in chart.series for trace in _traces(series)])
    if chart.has_hollow:
        marker = {"symbol": "circle-open", "size": 9, "color": "#666"}
        figure.add_scatter(x=[None], y=[None], mode="markers", marker=marker, name=chart.hollow)
    if (front := chart.front) is not None and len(front) > 1:
        line = {"color": "rgba(120,120,120,0.3)", "width": 7}
        figure.add_scatter(
            x=_listed(front["x"]),
            y=_listed(front["y"]),
            mode="lines",
            line=line,
            name="frontier",
            hoverinfo="skip",
        )
    for name, height, dash in chart.lines:
        figure.add_hline(height, line={"color": "#777", "dash": dash, "width": 1}, name=name, showlegend=True)
    axis = {"gridcolor": "#e8e8e8", "zerolinecolor": "#bbb", "automargin": True, "fixedrange": True}
    scale: dict[str, Any] = {"type": "log", "dtick": "D2", "tickformat": "~s"} if chart.log_x else {}
    if chart.ticks:
        scale = {"type": "log", "tickvals": list(chart.ticks), "ticktext": list(chart.ticks.values())}
    figure.update_layout(
        template="none",
        font={"family": "system-ui, sans-serif", "size": 13},
        margin={"l": 55, "r": 10, "t": 10, "b": 45},
        xaxis=axis | scale | {"title": chart.x_title},
        yaxis=axis | {"title": chart.y_title, "range": chart.y_range},
        legend={
            "orientation": "h",
            "yref": "container",
            "y": 0,
            "yanchor": "bottom",
            "x": 0,
            "font_size": 12,
        },
        showlegend=True,
        hovermode="closest",
    )
    return json.loads(figure.to_json())
