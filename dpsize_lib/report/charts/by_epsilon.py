"""Utility, cosine and linkage against the true epsilon per document."""

import math

import numpy as np
import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.report.charts.chart import COLORS, MARKERS, Chart, Level, Series
from dpsize_lib.report.tables.by_epsilon import describe_loss
from dpsize_lib.store.paths import ORIGINAL

_Y_TITLES = {
    "utility": "Utility (%)",
    "cosine": "Cosine with the original",
    "linked": "Linked (%, lower is better)",
}
_UNBOUNDED_WIDTH = 0.8
"""The decades over which the mechanisms without a bound are spread."""


def _horizontal_axis(rows: pd.DataFrame) -> tuple[pd.Series, dict[float, str]]:
    """Return each variant's place, and the label of each tick.

    Variants with no bound stand to the right of all numbers, in a column for each mechanism.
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

    columns = pd.factorize(rows["mechanism"].where(is_unbounded))[0]
    offsets = _UNBOUNDED_WIDTH * ((columns + 0.5) / (columns.max() + 1) - 0.5)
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
        hover.append(f"{point.variant}: {point.y:.3g}\nepsilon {loss}")
    return points.assign(hover=hover)


def _series(mechanism: str, points: pd.DataFrame, number: int) -> Series:
    """Return a mechanism's series in the style of that number. Only points with a bound are joined."""
    name = f"{mechanism} (claimed)" if has_flag(points, "claimed").any() else mechanism
    color = COLORS[number % len(COLORS)]
    marker = MARKERS[number % len(MARKERS)]
    is_bounded = bool((points["epsilon_per_document"] < math.inf).all())
    return Series(name, mechanism, color, marker, points, joined=is_bounded)


def _chart(dataset: str, rows: pd.DataFrame, metric: str, mechanisms: list[str]) -> Chart | None:
    """Return one dataset's chart of one metric, or None if no variant has a value of it."""
    is_original = rows["variant"] == ORIGINAL
    shown = rows[~has_flag(rows, "control") & ~is_original & (rows["epsilon_per_document"] > 0)]
    if shown[metric].isna().all():
        return None
    places, ticks = _horizontal_axis(shown)
    series = []
    for mechanism, points in _points(shown, metric, places).groupby("mechanism", sort=False):
        series.append(_series(mechanism, points, mechanisms.index(mechanism)))
    yardsticks = rows[is_original | rows["scrub"]].dropna(subset=metric)
    return Chart(
        dataset=dataset,
        title=f"{dataset}: {metric}",
        x_title="True epsilon per document",
        y_title=_Y_TITLES[metric],
        series=series,
        level=Level("a guess", rows["chance"].iloc[0]) if metric == "utility" else None,
        references=[Level(row["variant"], row[metric]) for row in yardsticks.to_dict("records")],
        ticks=ticks,
        y_range=(-3, 103) if metric == "linked" else None,
    )


def by_epsilon_charts(compared: pd.DataFrame) -> list[Chart]:
    """Return the charts of each dataset, from what `analysis.by_epsilon` returns."""
    mechanisms = sorted(compared["mechanism"].dropna().unique(), key=lambda name: (name == ORIGINAL, name))
    charts = []
    for dataset, rows in compared.groupby("dataset", sort=False):
        for metric in _Y_TITLES:
            chart = _chart(dataset, rows, metric, mechanisms)
            if chart is not None:
                charts.append(chart)
    return charts
