"""The linear classifier's solver beside scikit-learn's quickest for the same loss, on the same features."""

import sys
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from sample_texts import tweets
from scipy import sparse
from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC
from timing import Result, seconds_of, sized

from dpsize_lib.classifiers.linear import TOLERANCES
from dpsize_lib.classifiers.ngrams import NGRAMS, Ngrams, joined
from dpsize_lib.classifiers.svm import fit_svm

TRAINING_ROWS = sized(90_000, quick=10_000)
TEST_ROWS = 10_000
TOLERANCE = TOLERANCES["exact"]
TRIAL_CLASSES = 5
"""Each class is fitted by itself, so a few show which solver is the quickest."""
MOST_EXCESS = 0.01
"""A solver that ends further above the least loss has not solved the problem."""


def _rivals(rows: int) -> dict[str, LinearSVC | SGDClassifier]:
    return {
        "dual": LinearSVC(dual=True, tol=TOLERANCE, random_state=0),
        "primal": LinearSVC(dual=False, tol=TOLERANCE),
        "SGD": SGDClassifier(
            "squared_hinge", alpha=1 / rows, learning_rate="adaptive", eta0=0.1, random_state=0
        ),
    }


def _loss(model: LinearSVC | SGDClassifier, features: sparse.csr_matrix, classes: np.ndarray) -> float:
    """Return what LinearSVC minimises at C = 1, summed over all classes."""
    signs = np.where(classes[:, None] == model.classes_, 1, -1)
    hinges = np.maximum(0, 1 - signs * model.decision_function(features))
    penalty = ((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2
    return float((hinges**2).sum() + penalty)


def _quickest_rival(features: sparse.csr_matrix, classes: np.ndarray) -> str:
    """Try each of scikit-learn's solvers on a few classes, and name the quickest that solves the problem."""
    trial_classes = np.minimum(classes, TRIAL_CLASSES - 1)
    seconds = {}
    losses = {}
    for name, model in _rivals(len(classes)).items():
        seconds[name] = seconds_of(partial(model.fit, features, trial_classes))
        losses[name] = _loss(model, features, trial_classes)
    solvers = []
    for name, loss in losses.items():
        excess = loss / min(losses.values()) - 1
        print(f"{name}: {seconds[name]:.1f} s, {excess:.2%} above the least loss", file=sys.stderr)
        if excess <= MOST_EXCESS:
            solvers.append(name)
    return min(solvers, key=lambda name: seconds[name])


def measure() -> Iterator[Result]:
    frame = tweets(TRAINING_ROWS + TEST_ROWS)
    texts = frame["tweet"].tolist()
    classes = frame["user"].factorize()[0][:TRAINING_ROWS]
    blocks = [Ngrams(ngrams) for ngrams in NGRAMS]
    features = joined([block.fit_transform(texts[:TRAINING_ROWS], 200_000) for block in blocks])
    test_features = joined([block.transform(texts[TRAINING_ROWS:]) for block in blocks])
    rival_name = _quickest_rival(features, classes)
    rival = _rivals(len(classes))[rival_name]

    fit_svm(features[:2000], classes[:2000], 1, 10)  # compiles, unless that is cached
    start = time.perf_counter()
    weights = fit_svm(features, classes, 1, TOLERANCE)
    our_seconds = time.perf_counter() - start
    rival_seconds = seconds_of(partial(rival.fit, features, classes))

    # The last row of the weights holds the intercepts.
    our_predictions = (test_features @ weights[:-1] + weights[-1]).argmax(axis=1)
    agreement = np.mean(our_predictions == rival.predict(test_features))
    baseline = f"scikit-learn's quickest solver ({rival_name})"
    detail = f"{our_seconds:.0f} s, {agreement:.2%} of the predictions alike"
    yield Result("Linear classifier", baseline, rival_seconds / our_seconds, 3, detail)
