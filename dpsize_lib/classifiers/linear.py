"""A linear SVM on TF-IDF of word and character n-grams."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn.svm import LinearSVC

from dpsize_lib.classifiers.ngrams import NGRAMS, Ngrams, joined, joined_compactly
from dpsize_lib.config.classifiers import LinearSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS

TOLERANCES = {"exact": 1e-3, "quick": 0.3}
"""The slope of the loss at which each solver stops."""
_LEAST_WORK = 8000
"""Below so many rows times classes, scikit-learn is done before our compiled loop would be loaded."""
_COMPACT_ROWS = 250_000
"""Above so many rows, memory matters more than time: n-grams are counted twice, and held in 16 bits."""
_MANY_CLASSES = 112
_FEATURES_PER_ROW = 4
"""With many classes and so many features for each row, a model is held as shares of its training rows."""
_CELLS_AT_ONCE = 10_000_000


class _FeatureSet(NamedTuple):
    """The word n-grams or the character n-grams of one column of texts."""

    column: str
    ngrams: Ngrams


class _WeightsByRows(NamedTuple):
    """The weights as a product. With a class for each person, they would take gigabytes themselves."""

    training_columns: sparse.csr_matrix
    """It has a row for each feature, and a column for each training row."""
    shares: sparse.csr_matrix
    """It has a row for each training row, and a column for each class."""

    def times(self, rows: sparse.csr_matrix) -> np.ndarray:
        """Return the product of these rows and the weights."""
        step = max(1, _CELLS_AT_ONCE // self.shares.shape[0])
        parts = [rows[start : start + step] for start in range(0, rows.shape[0], step)]
        return np.vstack([(part @ self.training_columns).toarray() @ self.shares for part in parts])


def _readable_parts(texts: pd.Series) -> list[str]:
    """Return each text up to the length that models read."""
    return [text[:READ_CHARACTERS] for text in texts.tolist()]


def _require_memory(features: int, classes: int) -> None:
    """Raise an error if the weights of such a model would not fit into this machine's memory."""
    needed_bytes = 12 * features * classes
    present_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed_bytes > present_bytes:
        raise DpsizeError(
            f"A linear model of {classes:,} classes and {features:,} features needs "
            f"{needed_bytes / 1e9:.0f} GB, and this machine has {present_bytes / 1e9:.0f}. Lower "
            "'max_features', or set 'top_attributes'."
        )


def _find_feature_sets(texts: pd.DataFrame) -> Iterator[tuple[_FeatureSet, list[str]]]:
    """Yield an unfitted set for each column and analyzer that finds any n-gram, with the column's texts."""
    for column in texts:
        column_texts = _readable_parts(texts[column])
        for analyzer in NGRAMS:
            ngrams = Ngrams(analyzer)
            if ngrams.finds_any(column_texts):
                yield _FeatureSet(column, ngrams), column_texts


class LinearClassifier:
    """A classifier that scores each class by a weighted sum of a text's n-grams. It runs on the CPU."""

    def __init__(self, settings: LinearSettings, device: str = "cpu") -> None:
        self.settings = settings
        self.feature_sets: list[_FeatureSet] = []
        self.weights = np.empty(0)
        """It has a row for each feature, and a column for each class."""
        self.by_rows: _WeightsByRows | None = None
        """If it is set, it stands in for the `weights`."""
        self.bias = np.empty(0)

    def fit(self, texts: pd.DataFrame, classes: np.ndarray, seed: int) -> None:
        """Train the model. The problem is convex, so the seed is ignored and one fit stands for all seeds."""
        is_compact = len(texts) > _COMPACT_ROWS
        self.feature_sets = []
        self.by_rows = None
        features: list[Any] = []
        for feature_set, column_texts in _find_feature_sets(texts):
            self.feature_sets.append(feature_set)
            if is_compact:
                features.append(feature_set.ngrams.fit_lazily(column_texts, self.settings.max_features))
            else:
                features.append(feature_set.ngrams.fit_transform(column_texts, self.settings.max_features))

        if not features or classes.max() == 0:
            # With only empty texts, or with one class, the best guess is the most frequent class.
            self.feature_sets = []
            self.bias = np.bincount(classes).astype(float)
            return

        feature_count = sum(len(feature_set.ngrams.terms) for feature_set in self.feature_sets)
        if (
            not is_compact
            and classes.max() >= _MANY_CLASSES
            and feature_count >= _FEATURES_PER_ROW * len(texts)
        ):
            self._fit_by_rows(joined(features), classes)
            return
        _require_memory(feature_count, int(classes.max()) + 1)
        rows = joined_compactly(features) if is_compact else joined(features)
        if is_compact or len(texts) * classes.max() >= _LEAST_WORK:
            self._fit_with_compiled_loop(rows, classes)
        else:
            self._fit_with_scikit_learn(rows, classes)

    def _fit_by_rows(self, rows: sparse.csr_matrix, classes: np.ndarray) -> None:
        from dpsize_lib.classifiers.svm import fit_row_shares

        shares = fit_row_shares(rows, classes, self.settings.c, TOLERANCES[self.settings.solver])
        self.by_rows = _WeightsByRows(rows.T.tocsr(), shares)
        self.weights = np.empty(0)
        self.bias = np.ravel(shares.astype(float).sum(axis=0))

    def _fit_with_compiled_loop(self, rows: sparse.csr_matrix, classes: np.ndarray) -> None:
        from dpsize_lib.classifiers.svm import fit_svm

        weights_and_bias = fit_svm(rows, classes, self.settings.c, TOLERANCES[self.settings.solver])
        self.weights = weights_and_bias[:-1]
        self.bias = weights_and_bias[-1].astype(float)

    def _fit_with_scikit_learn(self, rows: sparse.csr_matrix, classes: np.ndarray) -> None:
        svm = LinearSVC(C=self.settings.c, random_state=0).fit(rows, classes)
        self.weights = svm.coef_.T.astype(np.float32)
        self.bias = svm.intercept_
        if len(self.bias) == 1:
            # For two classes scikit-learn scores only the second. The first gets the opposite score.
            self.weights = np.hstack([-self.weights, self.weights])
            self.bias = self.bias * [-1, 1]

    def scores(self, texts: pd.DataFrame) -> np.ndarray:
        """Return a score for each text and class."""
        if not self.feature_sets:
            return np.tile(self.bias, (len(texts), 1))
        features = [ngrams.transform(_readable_parts(texts[column])) for column, ngrams in self.feature_sets]
        if self.by_rows:
            return self.by_rows.times(joined(features)) + self.bias
        return joined(features) @ self.weights + self.bias

    def predict(self, texts: pd.DataFrame) -> np.ndarray:
        return self.scores(texts).argmax(axis=1)

    def count_cut(self, texts: pd.DataFrame) -> int:
        """Return how many rows hold a text that is too long to be read whole."""
        is_cut_by_column = [texts[column].str.len() > READ_CHARACTERS for column in texts]
        return int(np.any(is_cut_by_column, axis=0).sum())

    def save(self, folder: Path) -> None:
        """Store the model as arrays and JSON. A pickle would tie it to one version of scikit-learn."""
        records = [
            {"column": column, "analyzer": ngrams.analyzer, "terms": ngrams.terms, "idf": ngrams.idf.tolist()}
            for column, ngrams in self.feature_sets
        ]
        (folder / "features.json").write_text(json.dumps(records))
        np.savez(folder / "weights.npz", weights=self.weights, bias=self.bias)
        if self.by_rows:
            for name, matrix in self.by_rows._asdict().items():
                sparse.save_npz(folder / f"{name}.npz", matrix, compressed=False)

    def load(self, folder: Path) -> None:
        self.feature_sets = []
        for record in json.loads((folder / "features.json").read_text()):
            ngrams = Ngrams(record["analyzer"], record["terms"], record["idf"])
            self.feature_sets.append(_FeatureSet(record["column"], ngrams))
        with np.load(folder / "weights.npz") as arrays:
            self.weights = arrays["weights"]
            self.bias = arrays["bias"]
        self.by_rows = None
        if self.feature_sets and not self.weights.size:
            self.by_rows = _WeightsByRows(
                *(sparse.load_npz(folder / f"{name}.npz") for name in _WeightsByRows._fields)
            )

    def provenance(self) -> dict[str, Any]:
        return {"scikit_learn": sklearn.__version__}
