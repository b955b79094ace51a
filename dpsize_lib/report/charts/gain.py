"""The plot of mean gamma per size."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dpsize_lib.analysis.flags import has_flag, split_flags
from dpsize_lib.analysis.observations import Observations
from dpsize_lib.config import number_label
from dpsize_lib.disk.storage import write_csv
from dpsize_lib.report.charts.chart import Chart, Series, style_of
from dpsize_lib.report.charts.files import chart_figure, save_figure

_WARNINGS = {
    "noise": "unreadable",
    "no_guarantee": "no guarantee",
    "one_class_attacker": "one-class attacker",
    "not_measurable": "partly not measurable",
}


def mean_gains(observations: Observations) -> pd.DataFrame:
    """Gamma per variant and size, averaged over both attackers and all datasets."""
    groups = observations.rows.groupby(["mechanism", "epsilon", "split"], sort=False, dropna=False)
    return groups.agg(
        gamma=("gamma", "mean"),
        rows=("rows", "mean"),
        budget_level=("budget_level", "first"),
        datasets=("dataset", " ".join),
        flags=("flags", lambda cells: ";".join(split_flags(*cells))),
    ).reset_index()


def _series(line: pd.DataFrame) -> Series:
    first = line.iloc[0]
    warnings = [_WARNINGS[flag] for flag in split_flags(*line["flags"]) if flag in _WARNINGS]
    name = "none" if pd.isna(first["epsilon"]) else number_label(first["epsilon"])
    name += f" ({', '.join(warnings)})" * bool(warnings)
    color, marker = style_of(first["mechanism"], first["epsilon"])
    points = line.assign(y=line["gamma"], hollow=has_flag(line, "unstable"))
    return Series(name, first["mechanism"], color, marker, points, dashed=bool(warnings))


def _chart(means: pd.DataFrame, as_shares: bool) -> Chart:
    means = means.assign(x=100 * means["split"] if as_shares else means["rows"]).sort_values("x")
    datasets = dict.fromkeys(" ".join(means["datasets"]).split())
    where = ", ".join(datasets) if len(datasets) <= 2 else f"{len(datasets)} datasets"
    return Chart(
        "",
        f"{means['mechanism'].iloc[0]} on {where}",
        "Share of the dataset (%)" if as_shares else "Rows",
        "Mean gamma (higher is better)",
        [_series(line) for _, line in means.groupby(["budget_level", "epsilon"], dropna=False)],
        log_x=not as_shares,
        level=("", 0),
        legend_title="Nominal epsilon",
        hollow="unstable",
    )


def gain_figure(observations: Observations) -> Figure:
    means = mean_gains(observations)
    as_shares = bool((means["split"] <= 1).all())
    charts = [_chart(rows, as_shares) for _, rows in means.groupby("mechanism", sort=False)]
    notes = []
    if has_flag(means, "unstable").any():
        notes.append("Hollow points are unstable: baseline utility is close to a guess.")
    if observations.undefined or observations.one_class:
        notes.append(
            f"Points left out: {observations.undefined} with undefined gamma, "
            f"{observations.one_class} with a one-class attacker."
        )
    empty = "No gamma to plot: it needs an attribute\nand baselines that beat a guess."
    return chart_figure(charts, in_one_row=True, empty=empty, note="\n".join(notes))


def write_gain_figure(observations: Observations, paths: Sequence[Path]) -> None:
    """A CSV gets the plotted values."""
    save_figure(gain_figure(observations), [path for path in paths if path.suffix != ".csv"])
    for path in (path for path in paths if path.suffix == ".csv"):
        write_csv(mean_gains(observations), path)
