"""The plot of mean gamma per size."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dpsize_lib.analysis.flags import has_flag, split_flags
from dpsize_lib.analysis.observations import Observations
from dpsize_lib.config import number_label
from dpsize_lib.disk.storage import write_csv
from dpsize_lib.report.charts.chart import COLORS
from dpsize_lib.report.charts.files import save_figure

_MARKERS = "os^Dv"
_WARNINGS = {
    "noise": "noise",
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


def _draw_mechanism(axes: Axes, means: pd.DataFrame, as_shares: bool) -> None:
    x = 100 * means["split"] if as_shares else means["rows"]
    for (level, budget), line in (
        means.assign(x=x).sort_values("x").groupby(["budget_level", "epsilon"], dropna=False)
    ):
        warnings = [_WARNINGS[flag] for flag in split_flags(*line["flags"]) if flag in _WARNINGS]
        color, marker = (options[(int(level) - 1) % len(options)] for options in (COLORS, _MARKERS))
        axes.plot(
            line["x"],
            line["gamma"],
            color=color,
            marker=marker,
            linestyle="--" if warnings else "-",
            label=("none" if pd.isna(budget) else number_label(budget))
            + (f" ({', '.join(warnings)})" if warnings else ""),
        )
        unstable = line[has_flag(line, "unstable")]
        axes.plot(unstable["x"], unstable["gamma"], marker=marker, color=color, linestyle="", mfc="white")
    datasets = dict.fromkeys(" ".join(means["datasets"]).split())
    where = ", ".join(datasets) if len(datasets) <= 2 else f"{len(datasets)} datasets"
    axes.set_title(f"{means['mechanism'].iloc[0]} on {where}", fontsize=11)
    axes.set_xlabel("Share of the dataset (%)" if as_shares else "Rows")
    if as_shares:
        axes.set_xticks(sorted(set(x)))
    else:
        axes.set_xscale("log")
    axes.axhline(0, color="0.5", linewidth=0.8, zorder=0)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title="Nominal epsilon", fontsize=9, title_fontsize=9)


def gain_figure(observations: Observations) -> Figure:
    means = mean_gains(observations)
    panels = [rows for _, rows in means.groupby("mechanism", sort=False)]
    figure = Figure(figsize=(max(6, 4 * len(panels)), 3.8), layout="constrained")
    if not panels:
        figure.text(
            0.5, 0.5, "No gamma to plot: it needs an attribute\nand baselines that beat a guess.", ha="center"
        )
    else:
        grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, rows in zip(grid, panels, strict=True):
            _draw_mechanism(axes, rows, as_shares=bool((means["split"] <= 1).all()))
        grid[0].set_ylabel("Mean gamma (higher is better)")
    notes = []
    if has_flag(means, "unstable").any():
        notes.append("Hollow points are unstable: baseline utility is close to a guess.")
    if observations.undefined or observations.one_class:
        notes.append(
            f"Points left out: {observations.undefined} with undefined gamma, "
            f"{observations.one_class} with a one-class attacker."
        )
    if notes:
        figure.supxlabel("\n".join(notes), fontsize=9)
    return figure


def write_gain_figure(observations: Observations, paths: Sequence[Path]) -> None:
    """A CSV gets the plotted values."""
    save_figure(gain_figure(observations), [path for path in paths if path.suffix != ".csv"])
    for path in (path for path in paths if path.suffix == ".csv"):
        write_csv(mean_gains(observations), path)
