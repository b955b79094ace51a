"""TF-IDF of word and character n-grams, as scikit-learn computes it, in less time and memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

NGRAMS: dict[str, dict[str, Any]] = {
    "word": {"ngram_range": (1, 2), "token_pattern": r"\w+"},
    "char_wb": {"ngram_range": (2, 5)},
}
_ROWS_AT_ONCE = 20_000


def _words(text: str) -> list[str]:
    return text.lower().split()


class Ngrams:
    def __init__(self, analyzer: str, terms: Sequence[str] = (), idf: Sequence[float] = ()) -> None:
        self.analyzer, self.terms, self.idf = analyzer, list(terms), np.array(idf, dtype=np.float32)

    def _counter(self, **options: Any) -> CountVectorizer:
        return CountVectorizer(analyzer=self.analyzer, dtype=np.float32, **NGRAMS[self.analyzer], **options)

    def finds_any(self, texts: Sequence[str]) -> bool:
        return any(map(self._counter().build_analyzer(), texts))

    def _counts(self, texts: Sequence[str], limit: int | None) -> list[sparse.csr_matrix]:
        """In blocks of rows. With a `limit`, the terms become that many most frequent ones of these texts."""
        counter = self._counter(vocabulary=None if limit else self.terms)
        starts = range(0, len(texts), _ROWS_AT_ONCE)
        if not self.finds_any(texts):
            return [
                sparse.csr_matrix((len(texts[at : at + _ROWS_AT_ONCE]), len(self.terms)), dtype=np.float32)
                for at in starts
            ]
        if self.analyzer == "word":
            counter.max_features = limit
            counts = counter.fit_transform(texts)
            self.terms = counter.get_feature_names_out().tolist()
            return [counts[start : start + _ROWS_AT_ONCE] for start in starts]
        # Character n-grams stay inside words, so each distinct word is cut up once.
        splitter = CountVectorizer(analyzer=_words, dtype=np.float32)
        words = splitter.fit_transform(texts)
        per_word = counter.fit_transform(splitter.get_feature_names_out())
        if limit:
            frequency = np.asarray(words.sum(axis=0)).ravel() @ per_word
            kept = np.sort((-frequency).argsort()[:limit])
            per_word, self.terms = per_word[:, kept], counter.get_feature_names_out()[kept].tolist()
        return [words[start : start + _ROWS_AT_ONCE] @ per_word for start in starts]

    def _weighted(self, blocks: list[sparse.csr_matrix]) -> list[sparse.csr_matrix]:
        for block in blocks:
            block.data = (np.log(block.data) + 1) * self.idf[block.indices]
            normalize(block, copy=False)
        return blocks

    def fit_transform(self, texts: Sequence[str], limit: int) -> list[sparse.csr_matrix]:
        blocks = self._counts(texts, limit)
        found_in = sum(np.bincount(block.indices, minlength=len(self.terms)) for block in blocks)
        self.idf = (np.log((1 + len(texts)) / (1 + found_in)) + 1).astype(np.float32)
        return self._weighted(blocks)

    def transform(self, texts: Sequence[str]) -> list[sparse.csr_matrix]:
        return self._weighted(self._counts(texts, None))


def joined(kinds: list[list[sparse.csr_matrix]]) -> sparse.csr_matrix:
    """Kinds side by side and blocks below each other. Empties `kinds`, so that no block is held twice."""
    blocks = [block for kind in kinds for block in kind]
    size, rows = sum(block.nnz for block in blocks), sum(block.shape[0] for block in kinds[0])
    columns = sum(kind[0].shape[1] for kind in kinds)
    blocks.clear()
    index = np.int32 if size < 2**31 else np.int64
    data, indices, ends = np.empty(size, np.float32), np.empty(size, index), [np.zeros(1, index)]
    while kinds[0]:
        block, start = sparse.hstack([kind.pop(0) for kind in kinds], "csr"), ends[-1][-1]
        data[start : start + block.nnz], indices[start : start + block.nnz] = block.data, block.indices
        ends.append(start + block.indptr[1:].astype(index))
    return sparse.csr_matrix((data, indices, np.concatenate(ends)), shape=(rows, columns))
