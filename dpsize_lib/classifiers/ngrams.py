"""TF-IDF of word and character n-grams, as scikit-learn computes it, in less time and memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

NGRAMS: dict[str, dict[str, Any]] = {
    "word": {"ngram_range": (1, 2), "token_pattern": r"\w+"},
    "char_wb": {"ngram_range": (2, 5)},
}
_ROWS_AT_ONCE = 4000
UNIT = np.float32(1 / 65535)
Blocks = Iterator[sparse.csr_matrix]


def _words(text: str) -> list[str]:
    return text.lower().split()


class Ngrams:
    def __init__(self, analyzer: str, terms: Sequence[str] = (), idf: Sequence[float] = ()) -> None:
        self.analyzer, self.terms, self.idf = analyzer, list(terms), np.array(idf, dtype=np.float32)

    def _counter(self, **options: Any) -> CountVectorizer:
        return CountVectorizer(analyzer=self.analyzer, dtype=np.float32, **NGRAMS[self.analyzer], **options)

    def finds_any(self, texts: Sequence[str]) -> bool:
        return any(map(self._counter().build_analyzer(), texts))

    def _counts(self, texts: Sequence[str], limit: int | None) -> Callable[[], Blocks]:
        """In blocks of rows. With a `limit`, the terms become that many most frequent ones of these texts."""
        counter = self._counter(vocabulary=None if limit else self.terms)
        parts = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(texts), _ROWS_AT_ONCE)]
        if not self.finds_any(texts):
            shapes = [(len(texts[part]), len(self.terms)) for part in parts]
            return lambda: (sparse.csr_matrix(shape, dtype=np.float32) for shape in shapes)
        if self.analyzer == "word":
            counter.max_features = limit
            counts = counter.fit_transform(texts)
            self.terms = counter.get_feature_names_out().tolist()
            return lambda: (counts[part] for part in parts)
        # Character n-grams stay inside words, so each distinct word is cut up once.
        splitter = CountVectorizer(analyzer=_words, dtype=np.float32)
        words = splitter.fit_transform(texts)
        per_word = counter.fit_transform(splitter.get_feature_names_out())
        if limit:
            frequency = np.asarray(words.sum(axis=0)).ravel() @ per_word
            kept = np.sort((-frequency).argsort()[:limit])
            per_word, self.terms = per_word[:, kept], counter.get_feature_names_out()[kept].tolist()
        return lambda: (words[part] @ per_word for part in parts)

    def _weighted(self, block: sparse.csr_matrix) -> sparse.csr_matrix:
        block.data = (np.log(block.data) + 1) * self.idf[block.indices]
        return normalize(block, copy=False)

    def _fit(self, blocks: Iterable[sparse.csr_matrix], texts: int) -> int:
        """Returns the number of entries."""
        found_in = np.sum([np.bincount(block.indices, minlength=len(self.terms)) for block in blocks], axis=0)
        self.idf = (np.log((1 + texts) / (1 + found_in)) + 1).astype(np.float32)
        return int(found_in.sum())

    def fit_transform(self, texts: Sequence[str], limit: int) -> list[sparse.csr_matrix]:
        self._fit(blocks := list(self._counts(texts, limit)()), len(texts))
        return list(map(self._weighted, blocks))

    def fit_lazily(self, texts: Sequence[str], limit: int) -> tuple[Blocks, int]:
        """The same blocks, made anew as they are asked for, and their number of entries."""
        counts = self._counts(texts, limit)
        return map(self._weighted, counts()), self._fit(counts(), len(texts))

    def transform(self, texts: Sequence[str]) -> list[sparse.csr_matrix]:
        return list(map(self._weighted, self._counts(texts, None)()))


def _stacked(kinds: Sequence[Blocks], entries: int, dtype: type) -> sparse.csr_matrix:
    index = np.int32 if entries < 2**31 else np.int64
    data: np.ndarray = np.empty(entries, dtype)
    indices, ends = np.empty(entries, index), [np.zeros(1, index)]
    for side_by_side in zip(*kinds, strict=True):
        block, start = sparse.hstack(side_by_side, "csr"), ends[-1][-1]
        values = block.data if dtype is np.float32 else np.rint(block.data / UNIT)
        data[start : start + block.nnz], indices[start : start + block.nnz] = values, block.indices
        ends.append(start + block.indptr[1:].astype(index))
    starts = np.concatenate(ends)
    return sparse.csr_matrix((data, indices, starts), shape=(len(starts) - 1, block.shape[1]))


def joined(kinds: list[list[sparse.csr_matrix]]) -> sparse.csr_matrix:
    """Kinds side by side and blocks below each other. Empties `kinds`, so that no block is held twice."""
    entries = sum(block.nnz for kind in kinds for block in kind)
    return _stacked([map(kind.pop, [0] * len(kind)) for kind in kinds], entries, np.float32)


def joined_compactly(kinds: Sequence[tuple[Blocks, int]]) -> sparse.csr_matrix:
    """From `fit_lazily`, in 16 bits: each value is a whole number of `UNIT`."""
    return _stacked([blocks for blocks, _ in kinds], sum(entries for _, entries in kinds), np.uint16)
