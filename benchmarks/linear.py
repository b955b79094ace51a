"""The linear classifier's solver beside scikit-learn's quickest for the same loss, on the same features."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC
from timing import Result, authored, seconds

from dpsize_lib.classifiers.linear import TOLERANCES
from dpsize_lib.classifiers.ngrams import NGRAMS, Ngrams, joined
from dpsize_lib.classifiers.svm import fit_svm

ROWS, HELD = 90_000, 10_000
TOLERANCE = TOLERANCES["exact"]
TRIAL_CLASSES = 5
"""Each class is fitted by itself, so a few show which solver is the quickest."""
MOST_EXCESS = 0.01
"""A solver that ends further above the least loss has not solved the problem."""


def _rivals(rows: int) -> dict[str, Any]:
    return {
        "dual": LinearSVC(dual=True, tol=TOLERANCE, random_state=0),
        "primal": LinearSVC(dual=False, tol=TOLERANCE),
        "SGD": SGDClassifier(
            "squared_hinge", alpha=1 / rows, learning_rate="adaptive", eta0=0.1, random_state=0
        ),
    }


def _loss(model: Any, rows: sparse.csr_matrix, classes: np.ndarray) -> float:
    """What LinearSVC minimises at C = 1, over all classes."""
    signs = np.where(classes[:, None] == model.classes_, 1, -1)
    hinges = np.maximum(0, 1 - signs * model.decision_function(rows))
    return float((hinges**2).sum() + ((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2)


def quickest_rival(rows: sparse.csr_matrix, classes: np.ndarray) -> tuple[str, Any]:
    rivals, few = _rivals(len(classes)), np.minimum(classes, TRIAL_CLASSES - 1)
    spent = {name: seconds(partial(model.fit, rows, few)) for name, model in rivals.items()}
    losses = {name: _loss(model, rows, few) for name, model in rivals.items()}
    excess = {name: loss / min(losses.values()) - 1 for name, loss in losses.items()}
    for name in rivals:
        print(f"{name}: {spent[name]:.1f} s, {excess[name]:.2%} above the least loss", file=sys.stderr)
    name = min((name for name in rivals if excess[name] <= MOST_EXCESS), key=spent.__getitem__)
    return name, rivals[name]


def measure() -> Iterator[Result]:
    frame, blocks = authored(ROWS + HELD), list(map(Ngrams, NGRAMS))
    texts, classes = frame["tweet"].tolist(), frame["user"].factorize()[0][:ROWS]
    rows = joined([block.fit_transform(texts[:ROWS], 200_000) for block in blocks])
    held = joined([block.transform(texts[ROWS:]) for block in blocks])
    name, theirs = quickest_rival(rows, classes)
    fit_svm(rows[:2000], classes[:2000], 1, 10)  # compiles, unless that is cached
    start = time.perf_counter()
    ours = fit_svm(rows, classes, 1, TOLERANCE)
    spent = time.perf_counter() - start, seconds(partial(theirs.fit, rows, classes))
    alike = np.mean((held @ ours[:-1] + ours[-1]).argmax(axis=1) == theirs.predict(held))
    detail = f"{spent[0]:.0f} s, {alike:.2%} of the predictions alike"
    yield Result(
        "Linear classifier", f"scikit-learn's quickest solver ({name})", spent[1] / spent[0], 3, detail
    )
