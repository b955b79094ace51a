"""Fidelity against true epsilon for DP-Prompt's samplings, on flan-t5-base and the bundled corpus.

Usage: python benchmarks/prompt_fidelity.py OUTPUT.png, which also writes OUTPUT.csv.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sample_texts import speeches

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.models.dp_prompt import DPPromptSettings
from dpsize_lib.metrics.fidelity import cosines
from dpsize_lib.neural.encoder import Encoder

TEXTS = 64
MAX_NEW_TOKENS = 48
LOW_BUDGETS = (16, 20, 23, 26, 30, 40, 100)
HIGH_BUDGETS = (30, 100, 150, 200, 300, 600)


class Curve(NamedTuple):
    """One way of sampling, the budgets at which it is measured, and how it is drawn."""

    name: str
    settings: dict[str, Any]
    budgets: tuple[int, ...]
    color: str
    marker: str


CURVES = [
    Curve("recentered, width 7", {"sampling": "recentered"}, LOW_BUDGETS, "#0072B2", "o"),
    Curve("clipped to [-7, 0]", {"sampling": "clipped", "clip": (-7, 0)}, LOW_BUDGETS, "#009E73", "s"),
    Curve("clipped to [-95, 8]", {"sampling": "clipped"}, HIGH_BUDGETS, "#E69F00", "^"),
    Curve("normalized from [-95, 8]", {"sampling": "normalized"}, HIGH_BUDGETS, "#CC79A7", "v"),
]


def measure() -> pd.DataFrame:
    """Return a row for each point of each curve."""
    texts = speeches()["text"].sample(TEXTS, random_state=0).tolist()
    encoder = Encoder(EncoderSettings(), "auto")
    originals = encoder(texts)
    rng = np.random.default_rng(0)
    rows = []
    for curve in CURVES:
        settings = DPPromptSettings(max_new_tokens=MAX_NEW_TOKENS, **curve.settings)
        for budget in curve.budgets:
            mechanism = create_mechanism(settings, budget)
            to_original, to_others = cosines(originals, encoder(mechanism.rewrite(texts, rng)))
            rows.append(
                {
                    "sampling": curve.name,
                    "epsilon": mechanism.guarantee().epsilon,
                    "cosine": to_original.mean(),
                    "std_err": to_original.std(ddof=1) / np.sqrt(TEXTS),
                    "cosine_to_others": to_others.mean(),
                }
            )
    return pd.DataFrame(rows)


def plot(points: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for curve in CURVES:
        rows = points[points["sampling"] == curve.name]
        axes.errorbar(
            rows["epsilon"],
            rows["cosine"],
            rows["std_err"],
            color=curve.color,
            marker=curve.marker,
            label=curve.name,
        )
    axes.set(xscale="log", xlabel="True epsilon per token", ylabel="Cosine with the original", ylim=(0, 1))
    ticks = [20, 30, 50, 100, 200, 300, 600]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.minorticks_off()
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(fontsize=9, loc="outside upper center", ncols=4, frameon=False, columnspacing=1)
    figure.savefig(path, dpi=110)


def main(output: Path) -> None:
    points = measure()
    points.round(3).to_csv(output.with_suffix(".csv"), index=False)
    plot(points, output)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
