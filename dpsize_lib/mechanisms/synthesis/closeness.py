"""How well texts suit each label, by the noisy sums of the labels' sentence embeddings."""

import numpy as np

from dpsize_lib.mechanisms.summary import Summary

EMBEDDINGS = "embeddings"
"""The name of those sums in a summary."""
_RIVALS_WEIGHT = 0.8
"""At 1, a text would count only by what sets the labels apart, and not by being on the corpus's subject."""


def label_cosines(vectors: np.ndarray, summary: Summary) -> np.ndarray:
    """Return the cosine of each text with each label's mean, with a row for each text."""
    sums = summary.arrays[EMBEDDINGS]
    return vectors @ (sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)).T


def merits(scores: np.ndarray) -> np.ndarray:
    """Return each text's score for each label, less most of its highest score for any other label."""
    if scores.shape[1] == 1:
        return scores
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    best_rival = np.where(scores == first[:, None], second[:, None], first[:, None])
    return scores - _RIVALS_WEIGHT * best_rival
