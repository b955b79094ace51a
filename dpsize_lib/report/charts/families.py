"""The chart of utility against size, for synthesizers and rewriters together."""

from dataclasses import replace

import pandas as pd

from dpsize_lib.analysis.families import utility_on_real_text
from dpsize_lib.report.charts.chart import Chart, Level
from dpsize_lib.report.charts.style import Style
from dpsize_lib.report.charts.variants import series_by_size
from dpsize_lib.store.paths import ORIGINAL


def utility_by_size_charts(measures: pd.DataFrame, synthetic: pd.DataFrame, style: Style) -> list[Chart]:
    """Return a chart for each dataset that has a label and a synthesizer."""
    charts = []
    shown = style.shown(utility_on_real_text(measures, synthetic))
    for dataset, rows in shown.groupby("dataset", sort=False):
        rewriters = set(rows["variant"]) - set(synthetic["variant"]) - {ORIGINAL}
        series = []
        for variant, points in rows.groupby("variant", sort=False):
            series.append(replace(series_by_size(points, style, decimals=1), dashed=variant in rewriters))
        note = ""
        if rewriters:
            note = "Solid: synthesizers, with a budget per person. Dashed: rewriters, per text or less."
        chance = Level("chance", rows["chance"].iloc[-1])
        title = style.label(dataset)
        charts.append(
            Chart(dataset, title, "Rows", "Utility on real text (%)", series, levels=[chance], note=note)
        )
    return charts
