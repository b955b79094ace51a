"""F1 scores, in percent as in the paper."""

import numpy as np
import pandas as pd


def _codes(truth: pd.Series, predicted: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    codes, _ = pd.factorize(pd.concat([truth, predicted]))
    return codes[: len(truth)], codes[len(truth) :]


def percent(share: float) -> float:
    return round(100 * float(share), 10)  # 62.85 in a table, not 62.849999999999994


def f1_scores(truth: pd.Series, predicted: pd.Series) -> tuple[float, float]:
    """Micro-F1 and macro-F1; the second averages over the classes that are true or predicted."""
    return percent(np.equal(*_codes(truth, predicted)).mean()), percent(macro_f1_by_row(truth, predicted)[0])


def macro_f1_by_row(truth: pd.Series, predicted: pd.Series) -> tuple[float, np.ndarray]:
    """Macro-F1 as a fraction, and its jackknife pseudo-values, which can be bootstrapped like hits.

    Their mean is free of most of the bias that macro-F1 has where a class has few rows.
    """
    true, named = _codes(truth, predicted)
    right, mentions = true == named, np.bincount(np.concatenate([true, named]))
    hits = np.bincount(true, right, len(mentions))
    f1 = 2 * hits / mentions
    # Without a row, only its true class and its predicted one change. Either may vanish.
    total, classes = np.full(len(true), f1.sum()), np.full(len(true), len(f1))
    for side, counts in ((true, True), (named, ~right)):
        left = mentions[side] - 1 - right
        total += counts * (2 * (hits[side] - right) / left.clip(1) - f1[side])
        classes -= counts & (left == 0)
    return f1.mean(), len(true) * f1.mean() - (len(true) - 1) * total / classes.clip(1)
