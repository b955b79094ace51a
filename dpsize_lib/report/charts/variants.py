"""One variant as a series, which is the same in every chart that gives each variant its own."""

from collections.abc import Sequence

import pandas as pd

from dpsize_lib.analysis.flags import variant_flags
from dpsize_lib.report.charts.chart import Series, Tag
from dpsize_lib.report.charts.style import Style, budget_text
from dpsize_lib.report.tables.cells import with_interval
from dpsize_lib.store.paths import ORIGINAL


def variant_warnings(points: pd.DataFrame) -> list[str]:
    """Return the warnings that hold for a whole variant, in a word or two each."""
    flags = variant_flags(*points["flags"])
    return ["unreadable" if flag == "noise" else flag.replace("_", " ") for flag in flags]


def variant_series(points: pd.DataFrame, style: Style, warnings: Sequence[str]) -> Series:
    """Return one variant's points in its mechanism's look, with its budget beside the last of them."""
    last = points.iloc[-1]
    is_original = last["variant"] == ORIGINAL
    mechanism = "" if is_original else last["mechanism"]
    budget = budget_text(last["epsilon"])
    return Series(
        label=style.label(last["variant"]),
        mechanism=mechanism,
        look=style.looks[mechanism or ORIGINAL],
        points=points.assign(size=style.marker_size(mechanism, last["epsilon"])),
        tags=[Tag(last["x"], last["y"], budget)] if budget else [],
        warnings=() if is_original else warnings,
    )


def series_by_size(rows: pd.DataFrame, style: Style, decimals: int) -> Series:
    """Return one variant's values of a measure against the rows."""
    rows = rows.sort_values("rows")
    hover = []
    columns = (rows[name] for name in ("rows", "value", "low", "high", "attacker"))
    for count, value, low, high, attacker in zip(*columns, strict=True):
        text = f"{count:,} rows: {with_interval(value, low, high, decimals)}"
        hover.append(f"{text}, by {attacker}" if attacker else text)
    points = rows.assign(x=rows["rows"], y=rows["value"], hover=hover)
    return variant_series(points, style, variant_warnings(points))
