"""The charts of gamma against the strongest attacker, of the frontier and of the learning curves."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.flags import VARIANT_FLAGS, has_flag, split_flags
from dpsize_lib.analysis.measures import select
from dpsize_lib.analysis.trade_offs import frontier, trade_offs
from dpsize_lib.report.charts.chart import Chart, Series, style_of
from dpsize_lib.report.tables.measures import ranged


class _Charts:
    def __init__(self, conclusions: Conclusions, dataset: str) -> None:
        self.conclusions, self.dataset = conclusions, dataset
        self.measures = conclusions.measures[conclusions.measures["dataset"] == dataset]

    def _series(self, rows: pd.DataFrame, hover: list[str], **options: Any) -> Series:
        variant, points = rows["variant"].iloc[0], rows.assign(hover=hover)
        if variant == "original":
            return Series(variant, "", "#222222", "x", points, **options)
        warnings = [
            flag.replace("_", " ").replace("noise", "unreadable")
            for flag in split_flags(*rows["flags"])
            if flag in VARIANT_FLAGS
        ]
        name, first = variant + f" ({', '.join(warnings)})" * bool(warnings), rows.iloc[0]
        style = style_of(first["mechanism"], first["epsilon"])
        return Series(name, first["mechanism"], *style, points, **options)

    def _by_size(self, rows: pd.DataFrame, decimals: int, **options: Any) -> Series:
        hover = [
            f"{row.rows:,} rows: {ranged(row.value, row.low, row.high, decimals)}"
            + f", by {row.attacker}" * bool(row.attacker)
            for row in rows.itertuples()
        ]
        return self._series(rows.assign(x=rows["rows"], y=rows["value"]), hover, **options)

    def gamma(self) -> list[Chart]:
        rows = select(self.measures, "gamma_strongest")
        rows = rows[~has_flag(rows, "control")]
        if rows.empty:
            return []
        shown = rows[rows["value"].notna() & ~has_flag(rows, "unstable", "unbounded", "one_class_attacker")]
        note = (
            f"{len(rows) - len(shown)} of {len(rows)} points are left out as unstable, undefined or not "
            "measurable."
        )
        series = [self._by_size(line, 2) for _, line in shown.groupby("variant", sort=False)]
        title = "Gamma (higher is better)"
        return [
            Chart(self.dataset, self.dataset, "Rows", title, series, note=note * (len(shown) < len(rows)))
        ]

    def frontier(self, refuted: Collection[str]) -> list[Chart]:
        rows = trade_offs(self.measures, refuted=refuted)
        if rows.empty:
            return []
        rows = rows.assign(x=rows["attack"], y=rows["utility"], hollow=rows["rows"] < rows["rows"].max())
        ends = {"low": "utility_low", "high": "utility_high", "x_low": "attack_low", "x_high": "attack_high"}
        rows = rows.assign(**{name: rows[column].mask(rows["hollow"]) for name, column in ends.items()})
        series = []
        for _, ascending in rows.groupby("variant", sort=False):
            line = ascending.iloc[::-1]  # a legend shows the first point's marker
            hover = [
                f"{row.rows:,} rows: utility {ranged(row.y, row.utility_low, row.utility_high)}\n"
                f"attacker {ranged(row.x, row.attack_low, row.attack_high)}"
                + ", not measurable"
                * ("not_measurable" in row.flags)
                for row in line.itertuples()
            ]
            series.append(self._series(line, hover))
        axes = "Strongest attacker (%, lower is better)", "Utility (%)"
        blind = has_flag(rows[~rows["hollow"]], "not_measurable").any()
        note = "Privacy is not measurable here: the attacker is at chance on original text." * bool(blind)
        front = frontier(rows[~rows["hollow"]])
        options: dict[str, Any] = {"log_x": False, "front": front, "note": note, "hollow": "a smaller size"}
        return [Chart(self.dataset, self.dataset, *axes, series, **options)]

    def curves(self) -> list[Chart]:
        charts = []
        for metric, title in (("utility", "Utility"), ("strongest", "Strongest attacker")):
            curves = [
                one for key, one in self.conclusions.curves.items() if key[::2] == (self.dataset, metric)
            ]
            series = [
                self._by_size(one.points, 1, joined=one.band.empty, band=None if one.band.empty else one.band)
                for one in curves
            ]
            if series:
                chance = "chance", curves[0].points["chance"].iloc[-1]
                name = f"{self.dataset}: {title.lower()}"
                charts.append(Chart(self.dataset, name, "Rows", f"{title} (%)", series, level=chance))
        return charts


def study_charts(conclusions: Conclusions, refuted: Collection[str] = ()) -> dict[str, list[Chart]]:
    """By the name of their figure."""
    each = [_Charts(conclusions, dataset) for dataset in conclusions.measures["dataset"].unique()]
    return {
        "gamma_strongest": [chart for one in each for chart in one.gamma()],
        "frontier": [chart for one in each for chart in one.frontier(refuted)],
        "learning_curves": [chart for one in each for chart in one.curves()],
    }
