"""A linear SVM on TF-IDF of word and character n-grams."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC

from dpsize_lib.classifiers.ngrams import NGRAMS, Ngrams, joined, joined_compactly
from dpsize_lib.config.classifiers import LinearSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS

TOLERANCES = {"exact": 1e-3, "quick": 0.3}
_LEAST_WORK = 8000
"""Rows times classes. Below it, scikit-learn is done before our compiled loop would be loaded."""
_COMPACT_ROWS = 250_000
"""Above it, memory matters more than time: n-grams are counted twice, and held in 16 bits."""


def _read(texts: pd.Series) -> list[str]:
    return [text[:READ_CHARACTERS] for text in texts.tolist()]


def _require_memory(features: int, classes: int) -> None:
    needed, present = 12 * features * classes, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > present:
        raise DpsizeError(
            f"A linear model of {classes:,} classes and {features:,} features needs {needed / 1e9:.0f} GB, "
            f"and this machine has {present / 1e9:.0f}. Lower 'max_features', or set 'top_attributes'."
        )


class LinearClassifier:
    def __init__(self, settings: LinearSettings, device: str = "cpu") -> None:
        self.settings = settings
        self.blocks: list[tuple[str, Ngrams]] = []
        self.weights = self.bias = np.empty(0)

    def fit(self, texts: pd.DataFrame, classes: np.ndarray, seed: int) -> None:
        self.blocks, features = [], list[Any]()
        compact = self.settings.solver != "sgd" and len(texts) > _COMPACT_ROWS
        for column in texts:
            values = _read(texts[column])
            for block in map(Ngrams, NGRAMS):
                if block.finds_any(values):
                    fit = block.fit_lazily if compact else block.fit_transform
                    features.append(fit(values, self.settings.max_features))
                    self.blocks.append((column, block))
        if not features or classes.max() == 0:
            # Only empty texts, or one class: the best guess is the most frequent class.
            self.blocks, self.bias = [], np.bincount(classes).astype(float)
            return
        _require_memory(sum(len(block.terms) for _, block in self.blocks), int(classes.max()) + 1)
        # The problem is convex, so the seed is left out and one fit stands for all seeds.
        rows = joined_compactly(features) if compact else joined(features)
        if compact or (self.settings.solver != "sgd" and len(texts) * classes.max() >= _LEAST_WORK):
            from dpsize_lib.classifiers.svm import fit_svm

            fitted = fit_svm(rows, classes, self.settings.c, TOLERANCES[self.settings.solver])
            self.weights, self.bias = fitted[:-1], fitted[-1].astype(float)
            return
        svm = self._solver(len(texts)).fit(rows, classes)
        self.weights, self.bias = svm.coef_.T.astype(np.float32), svm.intercept_
        if len(self.bias) == 1:
            self.weights, self.bias = np.hstack([-self.weights, self.weights]), self.bias * [-1, 1]

    def _solver(self, rows: int) -> Any:
        if self.settings.solver != "sgd":
            return LinearSVC(C=self.settings.c, random_state=0)
        # Small samples need more passes to settle.
        passes = min(200, max(5, 1_000_000 // rows))
        penalty = 1 / (self.settings.c * rows)
        return SGDClassifier(
            "modified_huber",
            alpha=penalty,
            learning_rate="constant",
            eta0=0.02,
            max_iter=passes,
            tol=None,
            random_state=0,
        )

    def scores(self, texts: pd.DataFrame) -> np.ndarray:
        if not self.blocks:
            return np.tile(self.bias, (len(texts), 1))
        features = joined([block.transform(_read(texts[column])) for column, block in self.blocks])
        return features @ self.weights + self.bias

    def predict(self, texts: pd.DataFrame) -> np.ndarray:
        return self.scores(texts).argmax(axis=1)

    def count_cut(self, texts: pd.DataFrame) -> int:
        return int(np.any([texts[column].str.len() > READ_CHARACTERS for column in texts], axis=0).sum())

    def save(self, folder: Path) -> None:
        """As arrays and JSON: a pickle would tie the model to one version of scikit-learn."""
        blocks = [
            {
                "column": column,
                "analyzer": block.analyzer,
                "terms": block.terms,
                "idf": block.idf.tolist(),
            }
            for column, block in self.blocks
        ]
        (folder / "features.json").write_text(json.dumps(blocks))
        np.savez(folder / "weights.npz", weights=self.weights, bias=self.bias)

    def load(self, folder: Path) -> None:
        stored = json.loads((folder / "features.json").read_text())
        self.blocks = [(one["column"], Ngrams(one["analyzer"], one["terms"], one["idf"])) for one in stored]
        with np.load(folder / "weights.npz") as arrays:
            self.weights, self.bias = arrays["weights"], arrays["bias"]

    def provenance(self) -> dict[str, Any]:
        return {"scikit_learn": sklearn.__version__}
