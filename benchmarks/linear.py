"""The linear classifier's solver beside scikit-learn's, on the same features and at the same tolerance."""

import time
from collections.abc import Iterator

import numpy as np
from sklearn.svm import LinearSVC
from timing import Result, authored

from dpsize_lib.classifiers.linear import TOLERANCES
from dpsize_lib.classifiers.ngrams import NGRAMS, Ngrams, joined
from dpsize_lib.classifiers.svm import fit_svm

ROWS, HELD = 90_000, 10_000


def measure() -> Iterator[Result]:
    frame, blocks = authored(ROWS + HELD), list(map(Ngrams, NGRAMS))
    texts, classes = frame["tweet"].tolist(), frame["user"].factorize()[0][:ROWS]
    rows = joined([block.fit_transform(texts[:ROWS], 200_000) for block in blocks])
    held, tolerance = joined([block.transform(texts[ROWS:]) for block in blocks]), TOLERANCES["exact"]
    fit_svm(rows[:2000], classes[:2000], 1, 10)  # compiles, unless that is cached
    start = time.perf_counter()
    ours = fit_svm(rows, classes, 1, tolerance)
    middle = time.perf_counter()
    # With more features than rows, the dual solver is the one that scikit-learn advises and picks.
    theirs = LinearSVC(tol=tolerance, random_state=0).fit(rows, classes)
    spent = middle - start, time.perf_counter() - middle
    alike = np.mean((held @ ours[:-1] + ours[-1]).argmax(axis=1) == theirs.predict(held))
    detail = f"{spent[0]:.0f} s, {alike:.2%} of the predictions alike"
    yield Result("Linear classifier", "scikit-learn's LinearSVC", spent[1] / spent[0], 3, detail)
