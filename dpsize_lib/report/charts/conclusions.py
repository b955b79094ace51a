"""The charts of gamma against the strongest attacker, of the frontier and of the learning curves."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.curves import Curve
from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.selection import select
from dpsize_lib.analysis.trade_offs import frontier, trade_offs
from dpsize_lib.report.charts.chart import Chart, Level, Series
from dpsize_lib.report.charts.style import Style
from dpsize_lib.report.charts.variants import series_by_size, variant_series, variant_warnings
from dpsize_lib.report.tables.cells import with_interval

_CURVE_TITLES = {"utility": "Utility", "strongest": "Strongest attacker"}
_EXTRAPOLATED_SHARE = 0.2
"""How far a curve is drawn beyond the largest size, as a share of the measured stretch of the axis."""


def gamma_charts(measures: pd.DataFrame, style: Style) -> list[Chart]:
    """Return a chart of gamma against size for each dataset that has any gamma."""
    all_gains = style.shown(select(measures, "gamma_strongest"))
    charts = []
    for dataset, gains in all_gains[~has_flag(all_gains, "control")].groupby("dataset", sort=False):
        is_doubtful = has_flag(gains, "unstable", "unbounded", "one_class_attacker")
        shown = gains[gains["value"].notna() & ~is_doubtful]
        left_out = len(gains) - len(shown)
        note = ""
        if left_out:
            note = f"{left_out} of {len(gains)} points are left out as unstable, undefined or not measurable."
        series = [series_by_size(rows, style, decimals=2) for _, rows in shown.groupby("variant", sort=False)]
        title = style.label(dataset)
        charts.append(Chart(dataset, title, "Rows", "Gamma (higher is better)", series, note=note))
    return charts


def _frontier_series(path: pd.DataFrame, style: Style) -> Series:
    """Return one variant's path through the sizes."""
    points = path.sort_values("rows")
    hover = []
    for point in points.itertuples():
        utility = with_interval(point.utility, point.utility_low, point.utility_high)
        attack = with_interval(point.attack, point.attack_low, point.attack_high)
        text = f"{point.rows:,} rows: utility {utility}\nattacker {attack}"
        if "not_measurable" in point.flags:
            text += ", not measurable"
        hover.append(text)
    return variant_series(points.assign(hover=hover), style, variant_warnings(points))


def _frontier_chart(dataset: str, rows: pd.DataFrame, style: Style) -> Chart:
    """Return the chart of one dataset's trade-offs."""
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
    return Chart(
        dataset=dataset,
        title=style.label(dataset),
        x_title="Strongest attacker (%, lower is better)",
        y_title="Utility (%)",
        series=[_frontier_series(path, style) for _, path in points.groupby("variant", sort=False)],
        log_x=False,
        front=frontier(largest),
        note=note,
        hollow="a smaller size",
    )


def frontier_charts(measures: pd.DataFrame, style: Style, refuted: Collection[str] = ()) -> list[Chart]:
    """Return a chart of utility against the strongest attacker for each dataset that has both."""
    datasets = style.shown(trade_offs(measures, refuted=refuted)).groupby("dataset", sort=False)
    return [_frontier_chart(dataset, rows, style) for dataset, rows in datasets]


def _curve_series(curve: Curve, style: Style) -> Series:
    """Return a learning curve's points with its fitted band, or joined by lines if it has none."""
    series = series_by_size(curve.points, style, decimals=1)
    if curve.band.empty:
        return series
    sizes = curve.points["rows"]
    last_size = sizes.max() * (sizes.max() / sizes.min()) ** _EXTRAPOLATED_SHARE
    band = curve.band[curve.band["rows"] <= last_size]
    end = band.iloc[-1]
    tags = [tag._replace(x=end["rows"], y=end["value"]) for tag in series.tags]
    return replace(series, joined=False, band=band, tags=tags)


def curve_charts(conclusions: Conclusions, style: Style) -> list[Chart]:
    """Return each dataset's learning curves: a chart of utility, and one of the strongest attacker."""
    charts = []
    for dataset in conclusions.measures["dataset"].unique():
        for metric, y_title in _CURVE_TITLES.items():
            curves = [
                curve
                for key, curve in conclusions.curves.items()
                if key.dataset == dataset and key.metric == metric and style.shows(dataset, key.variant)
            ]
            if not curves:
                continue
            title = f"{style.label(dataset)}: {y_title.lower()}"
            series = [_curve_series(curve, style) for curve in curves]
            chance = Level("chance", curves[0].points["chance"].iloc[-1])
            charts.append(Chart(dataset, title, "Rows", f"{y_title} (%)", series, levels=[chance]))
    return charts
