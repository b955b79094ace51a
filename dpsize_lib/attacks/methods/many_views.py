"""A linear SVM for training sets that hold each text many times over, in different rewrites.

Its features are tokens, pairs of tokens, and character n-grams. The n-grams are never stored per text, and
the classes are fitted side by side, which makes it many times as quick as the `linear` classifier.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from dpsize_lib.attacks.methods.terms import rarity, spellings, weighted
from dpsize_lib.mechanisms.words.sequences import Sequences, Vocabulary

_MOST_PAIRS, _CLASSES_AT_ONCE, _ROUNDS = 200_000, 16, 25
_PAIR_WEIGHT, _SPELLING_WEIGHT = 0.7, 1.0


def _pairs(texts: Sequences) -> Sequences:
    """Each token with the one before it, or with the start."""
    before = np.roll(texts.numbers, 1).astype(np.int64) + 1
    before[texts.edges[:-1][texts.lengths > 0]] = 0
    return Sequences(before << 32 | texts.numbers, texts.edges)


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


def solve(rows: sparse.csr_matrix, spelt: sparse.csr_matrix, signs: np.ndarray, c: float) -> np.ndarray:
    """Conjugate gradients on the squared hinge loss, with a column for each class.

    The features are `rows` and `rows @ spelt`. The weights of the second are folded into those of the first,
    so each vector d comes with the u for which d = (1 + spelt spelt')u, and its penalty is d.u / 2.
    """
    weights, penalty, direction, dual, earlier = np.zeros((5, rows.shape[1], signs.shape[1]), np.float32)
    slack, last = np.ones_like(signs), np.full(signs.shape[1], np.inf, np.float32)
    for _ in range(_ROUNDS):
        descent = rows.T @ (2 * c * signs * np.maximum(slack, 0)) - penalty
        lifted = descent + spelt @ (spelt.T @ descent)
        size = _dots(descent, lifted)
        kept = ((size - _dots(earlier, lifted)) / last).clip(min=0)
        direction, dual = lifted + kept * direction, descent + kept * dual
        earlier, last, gain = descent, size.clip(min=1e-20), signs * (rows @ direction)
        curvature = _dots(dual, direction) + 2 * c * _dots(gain * (slack > 0), gain)
        step = _dots(descent, direction) / (curvature + 1e-20)
        weights += step * direction
        penalty += step * dual
        slack -= step * gain
    return weights


class ManyViews:
    def __init__(self, texts: list[str], classes: np.ndarray, c: float) -> None:
        self._vocabulary = Vocabulary()
        encoded = self._vocabulary.encode(texts)
        self._width = len(self._vocabulary)
        pairs, counts = np.unique(_pairs(encoded).numbers, return_counts=True)
        common = np.argsort(-counts, kind="stable")[:_MOST_PAIRS]
        self._pairs = pd.Index(pairs[common[counts[common] > 1]])
        counted = self._counts(encoded)
        self._rarity = list(map(rarity, counted))
        rows = self._features(counted)
        spelt = _SPELLING_WEIGHT * normalize(spellings(self._vocabulary.tokens, counted[0]))
        spelt = spelt[:, np.bincount(spelt.indices, minlength=spelt.shape[1]) > 1]
        spelt.resize(rows.shape[1], spelt.shape[1])
        groups = np.array_split(np.arange(classes.max() + 1), classes.max() // _CLASSES_AT_ONCE + 1)
        signs = (np.where(classes[:, None] == some, 1, -1).astype(np.float32) for some in groups)
        self._weights = np.hstack([solve(rows, spelt, some, c) for some in signs])

    def _counts(self, texts: Sequences) -> list[sparse.csr_matrix]:
        pairs = Sequences(self._pairs.get_indexer(pd.Index(_pairs(texts).numbers)), texts.edges)
        return [
            texts.where(texts.numbers < self._width).counts(self._width),
            pairs.where(pairs.numbers >= 0).counts(len(self._pairs)),
        ]

    def _features(self, counted: list[sparse.csr_matrix]) -> sparse.csr_matrix:
        tokens, pairs = map(weighted, counted, self._rarity)
        bias = sparse.csr_matrix(np.ones((tokens.shape[0], 1), np.float32))
        return sparse.hstack([tokens, _PAIR_WEIGHT * pairs, bias], "csr", np.float32)

    def scores(self, texts: list[str]) -> np.ndarray:
        return self._features(self._counts(self._vocabulary.encode(texts))) @ self._weights
