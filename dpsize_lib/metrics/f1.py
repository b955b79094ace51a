"""Macro-F1, and shares in percent as the paper gives them."""

import numpy as np
import pandas as pd


def percent(share: float) -> float:
    """Return a share in percent, rounded so that a table shows 62.85 and not 62.849999999999994."""
    return round(100 * float(share), 10)


def macro_f1_by_row(truth: pd.Series, predicted: pd.Series) -> tuple[float, np.ndarray]:
    """Return macro-F1 as a fraction, and its jackknife pseudo-values, which can be bootstrapped like hits.

    It averages over the classes that are true or predicted. The mean of the pseudo-values is free of most of
    the bias that macro-F1 has where a class has few rows.
    """
    row_count = len(truth)
    codes, _ = pd.factorize(pd.concat([truth, predicted]))
    true_class = codes[:row_count]
    predicted_class = codes[row_count:]
    is_right = true_class == predicted_class
    mentions = np.bincount(codes)
    hits = np.bincount(true_class, is_right, len(mentions))
    f1 = 2 * hits / mentions

    # Without a row, only its true class and, if that is another, its predicted one change. Either may vanish.
    f1_sum_without_row = np.full(row_count, f1.sum())
    classes_without_row = np.full(row_count, len(f1))
    every_row = np.ones(row_count, bool)
    for row_class, changes in ((true_class, every_row), (predicted_class, ~is_right)):
        mentions_left = mentions[row_class] - 1 - is_right
        f1_left = 2 * (hits[row_class] - is_right) / mentions_left.clip(1)
        f1_sum_without_row[changes] += (f1_left - f1[row_class])[changes]
        classes_without_row[changes & (mentions_left == 0)] -= 1
    pseudo_values = row_count * f1.mean() - (row_count - 1) * f1_sum_without_row / classes_without_row.clip(1)
    return f1.mean(), pseudo_values
