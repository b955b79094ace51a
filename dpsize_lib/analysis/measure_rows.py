"""The columns of a frame of measures, and how an estimate becomes one of its rows.

Until it joins the frame, a row also holds the estimates behind its columns, so that repeats can be averaged.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import NO_CLASSIFIER, Row
from dpsize_lib.analysis.lengths import HEADINGS
from dpsize_lib.metrics.attackers import ScoreWithChance
from dpsize_lib.metrics.bootstrap import Estimate

INTERVALS = ["low", "high", "advantage", "advantage_low", "advantage_high", "macro_f1_low", "macro_f1_high"]
COLUMNS = [
    "dataset", "split", "mechanism", "epsilon", "metric", "value", "low", "high", "chance",
    "advantage", "advantage_low", "advantage_high", "flags", "classifier", "attacker", "variant", "corpus",
    "rows", "units", "macro_f1", "macro_f1_low", "macro_f1_high", "group", "draws", "precision", "not_tried",
]  # fmt: skip
_NUMBERS = ("split", "epsilon", "value", "chance", "macro_f1", "units", "precision", *INTERVALS)
_NAMES = ("dataset", "mechanism", "variant", "metric", "classifier", "flags")
_OPTIONAL_TEXTS = ("attacker", "group", "not_tried")
_METRICS_WITH_DRAWS = ("utility", "strongest", "utility_kept", "attack_kept", "gamma_strongest", *HEADINGS)
"""Slopes, curves and comparisons need the bootstrap's draws of these, so the draws are stored."""


def _interval_columns(name: str, estimate: Estimate) -> Row:
    """Return the columns `name`, `name_low` and `name_high`."""
    low, high = estimate.interval()
    return {name: estimate.value, f"{name}_low": low, f"{name}_high": high}


def macro_f1_columns(estimate: Estimate) -> Row:
    """Return the columns of a model's macro-F1."""
    return _interval_columns("macro_f1", estimate) | {"macro_f1_estimate": estimate}


def estimate_row(metric: str, estimate: Estimate, flags: Sequence[str] = (), **columns: Any) -> Row:
    """Return the row of an estimate. It belongs to no classifier, unless `columns` names one."""
    low, high = estimate.interval()
    draws = estimate.draws.astype(np.float32) if metric in _METRICS_WITH_DRAWS else None
    return {
        "classifier": NO_CLASSIFIER,
        "flags": list(flags),
        "metric": metric,
        "value": estimate.value,
        "low": low,
        "high": high,
        "draws": draws,
        "estimate": estimate,
        **columns,
    }


def fit_row(metric: str, fit: ScoreWithChance, flags: Sequence[str] = (), **columns: Any) -> Row:
    """Return the row of a model's accuracy, with what a guess gets and the model's lead over that."""
    if fit.one_class:
        flags = [*flags, "one_class"]
    advantage = _interval_columns("advantage", fit.advantage)
    return estimate_row(metric, fit.score, flags, chance=fit.chance.value, fit=fit, **advantage, **columns)


def without_estimates(row: Row) -> Row:
    """Return what a frame keeps of a row. The rest would fill the memory in a study of many groups."""
    return {name: value for name, value in row.items() if name in COLUMNS}


def measure_frame(rows: Sequence[Row], corpus: str) -> pd.DataFrame:
    """Return the rows as a frame whose columns and types are the same whatever was measured."""
    types = dict.fromkeys(_NUMBERS, float) | dict.fromkeys([*_NAMES, *_OPTIONAL_TEXTS], "str") | {"rows": int}
    frame = pd.DataFrame(rows, columns=COLUMNS).astype(types)
    return frame.fillna(dict.fromkeys(_OPTIONAL_TEXTS, "")).assign(corpus=corpus)
