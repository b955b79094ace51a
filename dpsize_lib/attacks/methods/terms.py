"""Weighted counts of tokens and of the character n-grams in them."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer


def _inverse_frequency(found_in: np.ndarray, texts: int) -> np.ndarray:
    return (np.log((1 + texts) / (1 + found_in.clip(max=texts))) + 1).astype(np.float32)


def rarity(counts: sparse.csr_matrix) -> np.ndarray:
    """The inverse document frequency of each column."""
    return _inverse_frequency(np.bincount(counts.indices, minlength=counts.shape[1]), counts.shape[0])


def damped(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.log(counts.data) + 1, counts.indices, counts.indptr), shape=counts.shape)


def weighted(counts: sparse.csr_matrix, weights: np.ndarray) -> sparse.csr_matrix:
    """TF-IDF in rows of unit length."""
    rows = damped(counts)
    rows.data *= weights[rows.indices]
    rows.data /= np.repeat(lengths(rows), np.diff(rows.indptr))
    return rows


def lengths(rows: sparse.csr_matrix) -> np.ndarray:
    """Of each row. An empty one counts as 1, so that it can be divided by."""
    squares = sparse.csr_matrix((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)
    found = np.sqrt(np.asarray(squares.sum(axis=1)).ravel())
    return np.where(found > 0, found, 1).astype(np.float32)


def spellings(tokens: np.ndarray, counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """A row per token with its character n-grams, each weighted by its rarity in the counted texts.

    A text's n-grams are its counts times this. The product is ten times as large, so it is never stored.
    """
    grams = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), dtype=np.float32).fit_transform(tokens)
    found_in = grams.T @ np.bincount(counts.indices, minlength=len(tokens))
    grams.data *= _inverse_frequency(found_in, counts.shape[0])[grams.indices]
    return grams
