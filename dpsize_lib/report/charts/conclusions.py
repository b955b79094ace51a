"""The charts of gamma against the strongest attacker, of the frontier and of the learning curves."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.curves import Curve
from dpsize_lib.analysis.flags import has_flag, variant_flags
from dpsize_lib.analysis.selection import select
from dpsize_lib.analysis.trade_offs import frontier, trade_offs
from dpsize_lib.report.charts.chart import Chart, Level, Series, style_of
from dpsize_lib.report.tables.cells import with_interval
from dpsize_lib.store.paths import ORIGINAL

_CURVE_TITLES = {"utility": "Utility", "strongest": "Strongest attacker"}


def _variant_series(points: pd.DataFrame) -> Series:
    """Return one variant's points in its own style, with its warnings after its name."""
    first = points.iloc[0]
    name = first["variant"]
    if name == ORIGINAL:
        return Series(name, "", "#222222", "x", points)
    warnings = []
    for flag in variant_flags(*points["flags"]):
        warnings.append("unreadable" if flag == "noise" else flag.replace("_", " "))
    if warnings:
        name += f" ({', '.join(warnings)})"
    color, marker = style_of(first["mechanism"], first["epsilon"])
    return Series(name, first["mechanism"], color, marker, points)


def series_by_size(rows: pd.DataFrame, decimals: int) -> Series:
    """Return one variant's values of a measure against the rows."""
    hover = []
    for row in rows.itertuples():
        text = f"{row.rows:,} rows: {with_interval(row.value, row.low, row.high, decimals)}"
        if row.attacker:
            text += f", by {row.attacker}"
        hover.append(text)
    return _variant_series(rows.assign(x=rows["rows"], y=rows["value"], hover=hover))


def _gamma_charts(dataset: str, measures: pd.DataFrame) -> list[Chart]:
    """Return a dataset's chart of gamma against size, if it has any gamma."""
    gains = select(measures, "gamma_strongest")
    gains = gains[~has_flag(gains, "control")]
    if gains.empty:
        return []
    shown = gains[gains["value"].notna() & ~has_flag(gains, "unstable", "unbounded", "one_class_attacker")]
    left_out = len(gains) - len(shown)
    note = ""
    if left_out:
        note = f"{left_out} of {len(gains)} points are left out as unstable, undefined or not measurable."
    series = [series_by_size(rows, decimals=2) for _, rows in shown.groupby("variant", sort=False)]
    return [Chart(dataset, dataset, "Rows", "Gamma (higher is better)", series, note=note)]


def _frontier_series(ascending: pd.DataFrame) -> Series:
    """Return one variant's path through the sizes, largest first since a legend shows the first marker."""
    points = ascending.iloc[::-1]
    hover = []
    for point in points.itertuples():
        utility = with_interval(point.utility, point.utility_low, point.utility_high)
        attack = with_interval(point.attack, point.attack_low, point.attack_high)
        text = f"{point.rows:,} rows: utility {utility}\nattacker {attack}"
        if "not_measurable" in point.flags:
            text += ", not measurable"
        hover.append(text)
    return _variant_series(points.assign(hover=hover))


def _frontier_charts(dataset: str, measures: pd.DataFrame, refuted: Collection[str]) -> list[Chart]:
    """Return a dataset's chart of utility against the strongest attacker, if it has both."""
    rows = trade_offs(measures, refuted=refuted)
    if rows.empty:
        return []
    is_smaller = rows["rows"] < rows["rows"].max()
    points = rows.assign(
        x=rows["attack"],
        y=rows["utility"],
        hollow=is_smaller,
        low=rows["utility_low"].mask(is_smaller),
        high=rows["utility_high"].mask(is_smaller),
        x_low=rows["attack_low"].mask(is_smaller),
        x_high=rows["attack_high"].mask(is_smaller),
    )
    largest = points[~is_smaller]
    note = ""
    if has_flag(largest, "not_measurable").any():
        note = "Privacy is not measurable here: the attacker is at chance on original text."
    chart = Chart(
        dataset=dataset,
        title=dataset,
        x_title="Strongest attacker (%, lower is better)",
        y_title="Utility (%)",
        series=[_frontier_series(path) for _, path in points.groupby("variant", sort=False)],
        log_x=False,
        front=frontier(largest),
        note=note,
        hollow="a smaller size",
    )
    return [chart]


def _curve_series(curve: Curve) -> Series:
    """Return a learning curve's points with its fitted band, or joined by lines if it has none."""
    series = series_by_size(curve.points, decimals=1)
    if curve.band.empty:
        return series
    return replace(series, joined=False, band=curve.band)


def _curve_charts(dataset: str, conclusions: Conclusions) -> list[Chart]:
    """Return a dataset's learning curves: a chart of utility, and one of the strongest attacker."""
    charts = []
    for metric, title in _CURVE_TITLES.items():
        curves = [
            curve
            for key, curve in conclusions.curves.items()
            if key.dataset == dataset and key.metric == metric
        ]
        if not curves:
            continue
        series = [_curve_series(curve) for curve in curves]
        chance = Level("chance", curves[0].points["chance"].iloc[-1])
        charts.append(
            Chart(dataset, f"{dataset}: {title.lower()}", "Rows", f"{title} (%)", series, level=chance)
        )
    return charts


def study_charts(conclusions: Conclusions, refuted: Collection[str] = ()) -> dict[str, list[Chart]]:
    """Return the charts of all datasets, by the name of their figure."""
    charts: dict[str, list[Chart]] = {"gamma_strongest": [], "frontier": [], "learning_curves": []}
    for dataset, measures in conclusions.measures.groupby("dataset", sort=False):
        charts["gamma_strongest"] += _gamma_charts(dataset, measures)
        charts["frontier"] += _frontier_charts(dataset, measures, refuted)
        charts["learning_curves"] += _curve_charts(dataset, conclusions)
    return charts
