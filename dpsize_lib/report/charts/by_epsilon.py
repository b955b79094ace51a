"""Utility, cosine and linkage against the true epsilon per document."""

import math

import numpy as np
import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.report.charts.chart import COLORS, MARKERS, Chart, Series
from dpsize_lib.report.tables.by_epsilon import loss_per_document

_PANELS = {
    "utility": "Utility (%)",
    "cosine": "Cosine with the original",
    "linked": "Linked (%, lower is better)",
}


def _placed(rows: pd.DataFrame) -> tuple[pd.Series, dict[float, str]]:
    """Places and ticks. Variants with no bound stand side by side, to the right of all numbers."""
    losses = rows["epsilon_per_document"]
    bounded = losses[losses < math.inf]
    first, last = (
        (math.floor(math.log10(bounded.min())), math.ceil(math.log10(bounded.max())))
        if len(bounded)
        else (1, 0)
    )
    ticks = {10.0**power: f"{10.0**power:,.12g}" for power in range(first, last + 1)}
    if (open_ended := losses == math.inf).any():
        columns = pd.factorize(rows["mechanism"].where(open_ended))[0]
        losses = losses.mask(
            open_ended, 10 ** (last + 1 + 0.8 * ((columns + 0.5) / (columns.max() + 1) - 0.5))
        )
        if not bounded.max() > 10.0**last / 3:  # its label would touch the next
            ticks.pop(10.0**last, None)
        ticks[10.0 ** (last + 1)] = "no bound"
    return losses, ticks


def _chart(dataset: str, rows: pd.DataFrame, metric: str, mechanisms: list[str]) -> Chart | None:
    controls = has_flag(rows, "control") | (rows["variant"] == "original")
    shown = rows[~controls & (rows["epsilon_per_document"] > 0)]
    if shown[metric].isna().all():
        return None
    places, ticks = _placed(shown)
    ends = {end: shown.get(f"{metric}_{end}", np.nan) for end in ("low", "high")}
    points = shown.assign(x=places, y=shown[metric], **ends).dropna(subset="y")
    points["hover"] = [
        f"{row.variant}: {row.y:.3g}\nepsilon {loss_per_document(row)}" for row in points.itertuples()
    ]
    series = []
    for name, line in points.groupby("mechanism", sort=False):
        number, joined = mechanisms.index(name), bool((line["epsilon_per_document"] < math.inf).all())
        style = COLORS[number % len(COLORS)], MARKERS[number % len(MARKERS)]
        label = name + " (claimed)" * bool(has_flag(line, "claimed").any())
        series.append(Series(label, name, *style, line, joined=joined))
    beside = rows[(rows["variant"] == "original") | rows["scrub"]].dropna(subset=metric)
    return Chart(
        *(dataset, f"{dataset}: {metric}", "True epsilon per document", _PANELS[metric], series),
        level=("a guess", rows["chance"].iloc[0]) if metric == "utility" else None,
        references=list(zip(beside["variant"], beside[metric], strict=True)),
        ticks=ticks,
        y_range=(-3, 103) if metric == "linked" else None,
    )


def by_epsilon_charts(compared: pd.DataFrame) -> list[Chart]:
    mechanisms = sorted(compared["mechanism"].dropna().unique(), key=lambda name: (name == "original", name))
    charts = (
        _chart(dataset, rows, metric, mechanisms)
        for dataset, rows in compared.groupby("dataset", sort=False)
        for metric in _PANELS
    )
    return list(filter(None, charts))
