"""Weighted counts of tokens and of the character n-grams in them. Counts have a row for each text."""

import numpy as np
from scipy import sparse

from dpsize_lib.classifiers.counting import count_character_ngrams


def _inverse_frequency(texts_with_term: np.ndarray, text_count: int) -> np.ndarray:
    ratio = (1 + text_count) / (1 + texts_with_term.clip(max=text_count))
    return (np.log(ratio) + 1).astype(np.float32)


def rarity(counts: sparse.csr_matrix) -> np.ndarray:
    """Return the inverse document frequency of each column."""
    texts_with_term = np.bincount(counts.indices, minlength=counts.shape[1])
    return _inverse_frequency(texts_with_term, counts.shape[0])


def damped(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return 1 + log(count) in place of each count above zero."""
    return sparse.csr_matrix((np.log(counts.data) + 1, counts.indices, counts.indptr), shape=counts.shape)


def tf_idf(counts: sparse.csr_matrix, rarities: np.ndarray) -> sparse.csr_matrix:
    """Return the damped counts times the rarity of their columns, in rows of unit length."""
    rows = damped(counts)
    rows.data *= rarities[rows.indices]
    rows.data /= np.repeat(row_norms(rows), np.diff(rows.indptr))
    return rows


def row_norms(rows: sparse.csr_matrix) -> np.ndarray:
    """Return the Euclidean length of each row. An empty row counts as 1, so that it can be divided by."""
    squares = sparse.csr_matrix((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)
    norms = np.sqrt(np.asarray(squares.sum(axis=1)).ravel())
    return np.where(norms > 0, norms, 1).astype(np.float32)


def spellings(tokens: np.ndarray, counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return a row per token with its character n-grams, each weighted by its rarity in the counted texts.

    A text's n-grams are its counts times this. The product is ten times as large, so it is never stored.
    """
    ngrams = count_character_ngrams(tokens, (3, 5)).matrix
    texts_with_token = np.bincount(counts.indices, minlength=len(tokens))
    texts_with_ngram = ngrams.T @ texts_with_token
    ngrams.data *= _inverse_frequency(texts_with_ngram, counts.shape[0])[ngrams.indices]
    return ngrams
