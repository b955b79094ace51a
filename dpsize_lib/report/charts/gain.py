"""The plot of mean gamma per size."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dpsize_lib.analysis.flags import has_flag, merge_flags, split_flags
from dpsize_lib.analysis.observations import Observations
from dpsize_lib.disk.storage import write_csv
from dpsize_lib.report.charts.chart import Chart, Level, Series
from dpsize_lib.report.charts.files import chart_figure, save_figure
from dpsize_lib.report.charts.style import Style
from dpsize_lib.report.charts.variants import variant_series

_WARNINGS = {
    "noise": "unreadable",
    "no_guarantee": "no guarantee",
    "one_class_attacker": "one-class attacker",
    "not_measurable": "partly not measurable",
}


def mean_gains(observations: Observations, style: Style) -> pd.DataFrame:
    """Return gamma per variant and size, averaged over both attackers and the figure's datasets."""
    rows = style.shown(observations.rows)
    groups = rows.groupby(["mechanism", "epsilon", "split"], sort=False, dropna=False)
    return groups.agg(
        gamma=("gamma", "mean"),
        rows=("rows", "mean"),
        budget_level=("budget_level", "first"),
        datasets=("dataset", " ".join),
        flags=("flags", merge_flags),
        variant=("variant", "first"),
    ).reset_index()


def _budget_series(means: pd.DataFrame, style: Style) -> Series:
    """Return the line of one budget, which is dashed if there is a warning about it."""
    warnings = [_WARNINGS[flag] for flag in split_flags(*means["flags"]) if flag in _WARNINGS]
    points = means.assign(y=means["gamma"], hollow=has_flag(means, "unstable"))
    return replace(variant_series(points, style, warnings), dashed=bool(warnings))


def _mechanism_chart(means: pd.DataFrame, as_shares: bool, style: Style) -> Chart:
    """Return one mechanism's chart, against the share of the dataset or else against the rows."""
    sizes = 100 * means["split"] if as_shares else means["rows"]
    means = means.assign(x=sizes).sort_values("x")
    datasets = dict.fromkeys(" ".join(means["datasets"]).split())
    where = ", ".join(map(style.label, datasets)) if len(datasets) <= 2 else f"{len(datasets)} datasets"
    budgets = means.groupby(["budget_level", "epsilon"], dropna=False)
    return Chart(
        dataset="",
        title=f"{style.label(means['mechanism'].iloc[0])} on {where}",
        x_title="Share of the dataset (%)" if as_shares else "Rows",
        y_title="Mean gamma (higher is better)",
        series=[_budget_series(budget_means, style) for _, budget_means in budgets],
        log_x=not as_shares,
        levels=[Level("", 0)],
        hollow="unstable",
    )


def gain_figure(observations: Observations, style: Style) -> Figure:
    """Draw a chart for each mechanism, as in the paper's Figure 1."""
    means = mean_gains(observations, style)
    as_shares = bool((means["split"] <= 1).all())
    charts = [_mechanism_chart(rows, as_shares, style) for _, rows in means.groupby("mechanism", sort=False)]
    notes = []
    if has_flag(means, "unstable").any():
        notes.append("Hollow points are unstable: baseline utility is close to a guess.")
    if observations.undefined or observations.one_class:
        notes.append(
            f"Points left out in the whole study: {observations.undefined} with undefined gamma, "
            f"{observations.one_class} with a one-class attacker."
        )
    empty = "No gamma to plot: it needs an attribute and baselines that beat a guess."
    return chart_figure(charts, style.figure, empty, notes, per_row=3, same_scale=True)


def write_gain_figure(observations: Observations, style: Style, paths: Sequence[Path]) -> None:
    """Write the figure to each path. A CSV file gets the plotted values."""
    save_figure(gain_figure(observations, style), [path for path in paths if path.suffix != ".csv"])
    for path in paths:
        if path.suffix == ".csv":
            write_csv(mean_gains(observations, style), path)
