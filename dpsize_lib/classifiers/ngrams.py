"""TF-IDF of word and character n-grams, as scikit-learn computes it, in less time and memory.

A matrix of features is handled in blocks of a few thousand rows, and joined only at the end.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from dpsize_lib.classifiers.counting import NgramCounts, count_character_ngrams, count_word_ngrams

NGRAMS: dict[str, dict[str, Any]] = {
    "word": {"ngram_range": (1, 2), "token_pattern": r"\w+"},
    "char_wb": {"ngram_range": (2, 5)},
}
"""The options of scikit-learn's CountVectorizer for each analyzer."""
_ROWS_AT_ONCE = 4000
UNIT = np.float32(1 / 65535)
"""In a compact matrix, each value is a whole number of these."""
Blocks = Iterator[sparse.csr_matrix]
"""The rows of a matrix, in blocks from top to bottom."""
BlockMaker = Callable[[], Blocks]
"""A function that makes the same blocks anew at each call, so that they need not all be held at once."""


class LazyBlocks(NamedTuple):
    """Blocks that are made as they are asked for, and the number of values that they will hold."""

    blocks: Blocks
    entries: int


def _split_words(text: str) -> list[str]:
    return text.lower().split()


def _block_slices(rows: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE)]


class Ngrams:
    """The n-grams that one analyzer keeps as features, with the inverse document frequency of each."""

    def __init__(self, analyzer: str, terms: Sequence[str] = (), idf: Sequence[float] = ()) -> None:
        self.analyzer = analyzer
        self.terms = list(terms)
        self.idf = np.array(idf, dtype=np.float32)

    def _counter(self, **options: Any) -> CountVectorizer:
        return CountVectorizer(analyzer=self.analyzer, dtype=np.float32, **NGRAMS[self.analyzer], **options)

    def finds_any(self, texts: Sequence[str]) -> bool:
        """Tell whether any of the texts holds an n-gram."""
        find_ngrams = self._counter().build_analyzer()
        return any(find_ngrams(text) for text in texts)

    def _count(self, texts: Sequence[str], limit: int | None) -> BlockMaker:
        """Count the terms in each text.

        With a `limit`, the terms first become that many most frequent n-grams of these texts.
        """
        if not self.finds_any(texts):
            shapes = [(len(texts[rows]), len(self.terms)) for rows in _block_slices(len(texts))]
            return lambda: (sparse.csr_matrix(shape, dtype=np.float32) for shape in shapes)
        if self.analyzer == "word":
            return self._count_word_ngrams(texts, limit)
        return self._count_character_ngrams(texts, limit)

    def _choose_terms(self, counts: NgramCounts, frequencies: np.ndarray, limit: int) -> sparse.csr_matrix:
        """Make the most frequent n-grams the terms, and return their columns of the counts."""
        most_frequent = np.sort((-frequencies).argsort()[:limit])
        self.terms = counts.spell(most_frequent)
        return counts.matrix[:, most_frequent]

    def _count_word_ngrams(self, texts: Sequence[str], limit: int | None) -> BlockMaker:
        if limit:
            options = NGRAMS[self.analyzer]
            words_by_text = map(re.compile(options["token_pattern"]).findall, map(str.lower, texts))
            all_counts = count_word_ngrams(words_by_text, options["ngram_range"])
            counts = self._choose_terms(all_counts, np.ravel(all_counts.matrix.sum(axis=0)), limit)
        else:
            counts = self._counter(vocabulary=self.terms).transform(texts)
        slices = _block_slices(len(texts))
        return lambda: (counts[rows] for rows in slices)

    def _count_character_ngrams(self, texts: Sequence[str], limit: int | None) -> BlockMaker:
        """Count by way of the words. These n-grams stay inside words, so each word is cut up only once."""
        word_counts = count_word_ngrams(map(_split_words, texts), (1, 1))
        words_per_text = word_counts.matrix
        words = word_counts.alphabet
        if limit:
            all_counts = count_character_ngrams(words, NGRAMS[self.analyzer]["ngram_range"])
            frequencies = np.ravel(words_per_text.sum(axis=0)) @ all_counts.matrix
            ngrams_per_word = self._choose_terms(all_counts, frequencies, limit)
        else:
            ngrams_per_word = self._counter(vocabulary=self.terms).transform(words)
        slices = _block_slices(len(texts))
        return lambda: (words_per_text[rows] @ ngrams_per_word for rows in slices)

    def _to_tf_idf(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """Turn a block of counts, in place, into TF-IDF with logarithmic counts and rows of length 1."""
        counts.data = (np.log(counts.data) + 1) * self.idf[counts.indices]
        return normalize(counts, copy=False)

    def _fit_idf(self, blocks: Iterable[sparse.csr_matrix], text_count: int) -> int:
        """Set each term's inverse document frequency, and return the number of entries in the blocks."""
        by_block = [np.bincount(block.indices, minlength=len(self.terms)) for block in blocks]
        texts_per_term = np.sum(by_block, axis=0)
        self.idf = (np.log((1 + text_count) / (1 + texts_per_term)) + 1).astype(np.float32)
        return int(texts_per_term.sum())

    def fit_transform(self, texts: Sequence[str], limit: int) -> list[sparse.csr_matrix]:
        """Choose at most `limit` terms from these texts, and return the texts' features in blocks."""
        make_counts = self._count(texts, limit)
        blocks = list(make_counts())
        self._fit_idf(blocks, len(texts))
        return [self._to_tf_idf(block) for block in blocks]

    def fit_lazily(self, texts: Sequence[str], limit: int) -> LazyBlocks:
        """Do as `fit_transform` does, but make each block anew when it is asked for."""
        make_counts = self._count(texts, limit)
        entries = self._fit_idf(make_counts(), len(texts))
        return LazyBlocks(map(self._to_tf_idf, make_counts()), entries)

    def transform(self, texts: Sequence[str]) -> list[sparse.csr_matrix]:
        """Return the features of further texts in blocks, with the terms that were fitted."""
        make_counts = self._count(texts, limit=None)
        return [self._to_tf_idf(block) for block in make_counts()]


def _fill_matrix(feature_sets: Sequence[Blocks], entries: int, dtype: type) -> sparse.csr_matrix:
    """Copy the blocks one by one into a matrix of so many entries, with the feature sets side by side."""
    index_type = np.int32 if entries < 2**31 else np.int64
    data: np.ndarray = np.empty(entries, dtype)
    indices = np.empty(entries, index_type)
    row_ends = [np.zeros(1, index_type)]
    for side_by_side in zip(*feature_sets, strict=True):
        block = sparse.hstack(side_by_side, "csr")
        start = row_ends[-1][-1]
        end = start + block.nnz
        data[start:end] = block.data if dtype is np.float32 else np.rint(block.data / UNIT)
        indices[start:end] = block.indices
        row_ends.append(start + block.indptr[1:].astype(index_type))
    row_bounds = np.concatenate(row_ends)
    return sparse.csr_matrix((data, indices, row_bounds), shape=(len(row_bounds) - 1, block.shape[1]))


def _drain(blocks: list[sparse.csr_matrix]) -> Blocks:
    """Yield the blocks and remove each from the list, so that its memory is freed after use."""
    while blocks:
        yield blocks.pop(0)


def joined(feature_sets: list[list[sparse.csr_matrix]]) -> sparse.csr_matrix:
    """Return one matrix, with the feature sets side by side and their blocks below each other.

    The lists of blocks are emptied, so that no block is held twice.
    """
    entries = 0
    for blocks in feature_sets:
        entries += sum(block.nnz for block in blocks)
    return _fill_matrix([_drain(blocks) for blocks in feature_sets], entries, np.float32)


def joined_compactly(feature_sets: Sequence[LazyBlocks]) -> sparse.csr_matrix:
    """Return the same matrix as `joined` in 16 bits, where each value is a whole number of `UNIT`."""
    entries = sum(feature_set.entries for feature_set in feature_sets)
    return _fill_matrix([feature_set.blocks for feature_set in feature_sets], entries, np.uint16)
