"""A linear SVM for training sets that hold each text many times over, in different rewrites.

Its features are tokens, pairs of tokens, and character n-grams. The n-grams are never stored per text, and
the classes are fitted side by side, which makes it many times as quick as the `linear` classifier.
"""

from operator import matmul
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from dpsize_lib.attacks.methods.terms import rarity, spellings, tf_idf
from dpsize_lib.mechanisms.text.sequences import Sequences, Vocabulary

_MOST_BIGRAMS = 200_000
_CLASSES_AT_ONCE = 16
_ROUNDS = 25
_LEAST_WORK = 3_000_000
"""Below so many entries times classes, SciPy is done before a compiled loop would be loaded."""
_BIGRAM_WEIGHT = 0.7


class _Counts(NamedTuple):
    """How often each text holds each known token and each known bigram."""

    tokens: sparse.csr_matrix
    bigrams: sparse.csr_matrix


def _bigram_keys(texts: Sequences) -> np.ndarray:
    """Return a number for each token together with the one before it, or with the start of its text."""
    before = np.roll(texts.numbers, 1).astype(np.int64) + 1
    starts = texts.edges[:-1][texts.lengths > 0]
    before[starts] = 0
    return before << 32 | texts.numbers


def _common_bigrams(texts: Sequences) -> pd.Index:
    """Return the keys of the commonest bigrams among those that occur more than once."""
    keys, counts = np.unique(_bigram_keys(texts), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_BIGRAMS]
    repeated = commonest[counts[commonest] > 1]
    return pd.Index(keys[repeated])


def _shared_ngrams(tokens: np.ndarray, token_counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return a row for each token, with those of its character n-grams that another token has too."""
    ngrams = normalize(spellings(tokens, token_counts))
    tokens_with_ngram = np.bincount(ngrams.indices, minlength=ngrams.shape[1])
    return ngrams[:, tokens_with_ngram > 1]


def _column_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


class Products:
    """Multiplies dense matrices of up to 16 columns by a sparse one, and by its transpose."""

    def __init__(self, matrix: sparse.csr_matrix, is_worth_compiling: bool) -> None:
        self.width = matrix.shape[1]
        self._matrix = matrix
        self._transposed = matrix.T
        self._multiply = matmul
        if is_worth_compiling:
            from dpsize_lib.classifiers.lanes import times_lanes

            self._transposed = matrix.T.tocsr()
            self._multiply = times_lanes

    def times(self, dense: np.ndarray) -> np.ndarray:
        return self._multiply(self._matrix, dense)

    def transposed_times(self, dense: np.ndarray) -> np.ndarray:
        return self._multiply(self._transposed, dense)


def solve(features: Products, ngrams: sparse.csr_matrix, signs: np.ndarray, c: float) -> np.ndarray:
    """Return weights[feature, class] by conjugate gradients on the squared hinge loss.

    signs[text, class] is 1 for the text's class and -1 for the others. The model sees `features` and
    `features @ ngrams`. The weights of the second are folded into those of the first, so each vector d comes
    with its unfolded twin u, for which d = (1 + ngrams ngrams')u, and its penalty is d.u / 2. Only the first
    features have a row in `ngrams`. Arrays change in place, since a new one costs as much as a sum.
    """
    shape = (features.width, signs.shape[1])
    spelt = slice(ngrams.shape[0])
    weights, unfolded_weights, direction, unfolded_direction, previous_descent = np.zeros(
        (5, *shape), np.float32
    )
    scratch = np.empty(shape, np.float32)
    previous_size = np.full(signs.shape[1], np.inf, np.float32)
    slack = np.ones_like(signs)
    pull = np.empty_like(signs)
    slopes = 2 * c * signs
    for _ in range(_ROUNDS):
        np.maximum(slack, 0, out=pull)
        pull *= slopes
        descent = features.transposed_times(pull)
        descent -= unfolded_weights
        folded_descent = scratch
        folded_descent[:] = descent
        folded_descent[spelt] += ngrams @ (ngrams.T @ descent[spelt])

        # Polak and Ribiere's rule says how much of the previous direction is kept.
        size = _column_dots(descent, folded_descent)
        momentum = ((size - _column_dots(previous_descent, folded_descent)) / previous_size).clip(min=0)
        direction *= momentum
        direction += folded_descent
        unfolded_direction *= momentum
        unfolded_direction += descent
        previous_descent = descent
        previous_size = size.clip(min=1e-20)

        # One Newton step along the direction. Only the texts within the margin bend the loss.
        margin_gain = features.times(direction)
        margin_gain *= signs
        loss_curvature = 2 * c * _column_dots(np.multiply(margin_gain, slack > 0, out=pull), margin_gain)
        curvature = _column_dots(unfolded_direction, direction) + loss_curvature
        step = _column_dots(descent, direction) / (curvature + 1e-20)
        weights += np.multiply(step, direction, out=scratch)
        unfolded_weights += np.multiply(step, unfolded_direction, out=scratch)
        slack -= np.multiply(step, margin_gain, out=margin_gain)
    return weights


class ManyViews:
    """An SVM that scores each class against all others."""

    def __init__(self, texts: list[str], classes: np.ndarray, c: float) -> None:
        """Take the training texts and their classes, which are numbered from 0."""
        self._classes = classes
        self._c = c
        self._vocabulary = Vocabulary()
        encoded = self._vocabulary.encode(texts)
        self._known_tokens = len(self._vocabulary)
        self._bigrams = _common_bigrams(encoded)
        counts = self._count(encoded)
        self._token_rarity = rarity(counts.tokens)
        self._bigram_rarity = rarity(counts.bigrams)
        self._training_features = self._features(counts)
        self._ngrams = _shared_ngrams(self._vocabulary.tokens, counts.tokens)

    def _count(self, texts: Sequences) -> _Counts:
        tokens = texts.where(texts.numbers < self._known_tokens)
        bigram_numbers = self._bigrams.get_indexer(pd.Index(_bigram_keys(texts)))
        bigrams = Sequences(bigram_numbers, texts.edges).where(bigram_numbers >= 0)
        return _Counts(tokens.counts(self._known_tokens), bigrams.counts(len(self._bigrams)))

    def _features(self, counts: _Counts) -> sparse.csr_matrix:
        """Return a row for each text, of its weighted tokens, its weighted bigrams and a 1 for the bias."""
        tokens = tf_idf(counts.tokens, self._token_rarity)
        bigrams = tf_idf(counts.bigrams, self._bigram_rarity)
        bias = sparse.csr_matrix(np.ones((tokens.shape[0], 1), np.float32))
        return sparse.hstack([tokens, _BIGRAM_WEIGHT * bigrams, bias], "csr", np.float32)

    def scores(self, texts: list[str]) -> np.ndarray:
        """Fit the model, and return scores[text, class]. A text's highest score is that of its class.

        The weights of a few classes are held at a time, since those of thousands would take gigabytes.
        """
        features = self._features(self._count(self._vocabulary.encode(texts)))
        all_classes = np.arange(self._classes.max() + 1)
        work = self._training_features.nnz * len(all_classes)
        products = Products(self._training_features, is_worth_compiling=work >= _LEAST_WORK)
        scores = np.empty((len(texts), len(all_classes)), np.float32)
        for batch in np.array_split(all_classes, self._classes.max() // _CLASSES_AT_ONCE + 1):
            signs = np.where(self._classes[:, None] == batch, 1, -1).astype(np.float32)
            scores[:, batch] = features @ solve(products, self._ngrams, signs, self._c)
        return scores
