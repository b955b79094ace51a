"""Fidelity against true epsilon for DP-Prompt's samplings, on flan-t5-base and the bundled corpus.

Usage: python benchmarks/prompt_fidelity.py OUTPUT.png, which also writes OUTPUT.csv.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.models.dp_prompt import DPPromptSettings
from dpsize_lib.metrics.fidelity import cosines
from dpsize_lib.stages.embed import Encoder

TEXTS, CAP = 64, 48
WIDE, NARROW = (30, 100, 150, 200, 300, 600), (16, 20, 23, 26, 30, 40)
CURVES: dict[str, tuple[dict[str, Any], tuple[int, ...]]] = {
    "recentered, width 7": ({"sampling": "recentered"}, (*NARROW, 100)),
    "clipped to [-7, 0]": ({"sampling": "clipped", "clip": (-7, 0)}, (*NARROW, 100)),
    "clipped to [-95, 8]": ({"sampling": "clipped"}, WIDE),
    "normalized from [-95, 8]": ({"sampling": "normalized"}, WIDE),
}


def measure() -> pd.DataFrame:
    texts = pd.read_csv(FileDataset(bundled="sotu").file)["text"].sample(TEXTS, random_state=0).tolist()
    encoder, rows = Encoder(EncoderSettings(), "auto"), []
    originals, rng = encoder(texts), np.random.default_rng(0)
    for name, (settings, budgets) in CURVES.items():
        for budget in budgets:
            mechanism = create_mechanism(DPPromptSettings(max_new_tokens=CAP, **settings), budget)
            own, others = cosines(originals, encoder(mechanism.rewrite(texts, rng)))
            error = own.std(ddof=1) / np.sqrt(TEXTS)
            rows.append((name, mechanism.guarantee().epsilon, own.mean(), error, others.mean()))
    return pd.DataFrame(rows, columns=["sampling", "epsilon", "cosine", "std_err", "cosine_to_others"])


def plot(measured: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    styles = zip(("#0072B2", "#009E73", "#E69F00", "#CC79A7"), "os^v", strict=True)
    for (name, rows), (color, marker) in zip(measured.groupby("sampling", sort=False), styles, strict=True):
        axes.errorbar(
            rows["epsilon"], rows["cosine"], rows["std_err"], color=color, marker=marker, label=name
        )
    axes.set(xscale="log", xlabel="True epsilon per token", ylabel="Cosine with the original", ylim=(0, 1))
    axes.set_xticks(ticks := [20, 30, 50, 100, 200, 300, 600], list(map(str, ticks)))
    axes.minorticks_off()
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(fontsize=9, loc="outside upper center", ncols=4, frameon=False, columnspacing=1)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    output, results = Path(sys.argv[1]), measure()
    results.round(3).to_csv(output.with_suffix(".csv"), index=False)
    plot(results, output)
