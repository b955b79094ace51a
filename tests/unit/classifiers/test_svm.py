"""The side-by-side solver against scikit-learn's."""

import runpy
import shutil

import numba
import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from dpsize_lib.classifiers import linear, ngrams, svm
from dpsize_lib.classifiers.svm import fit_svm
from dpsize_lib.config import parse
from dpsize_lib.config.classifiers import LinearSettings
from dpsize_lib.study.config import Config


@pytest.mark.parametrize(("count", "c"), [(2, 1.0), (3, 10.0), (115, 0.3)])
def test_it_reaches_the_same_optimum(count, c):
    rng = np.random.default_rng(count)
    rows = sparse.random(600, 200, 0.03, "csr", np.float32, rng)
    rows = sparse.vstack([normalize(rows), rows[:20], sparse.csr_matrix((5, 200))], "csr", np.float32)
    classes = rng.permutation(rows.shape[0]) % count
    wanted = LinearSVC(C=c, tol=1e-8, dual=True, max_iter=100_000).fit(rows, classes)
    weights = fit_svm(rows, classes, c, 1e-3)
    if count == 2:  # scikit-learn then scores only the second class.
        weights = weights[:, 1:]
    np.testing.assert_allclose(weights, np.vstack([wanted.coef_.T, wanted.intercept_]), atol=2e-3)


def test_it_is_cached_where_it_can_be_and_runs_where_nothing_can_be_written(tmp_path, monkeypatch):
    assert svm._descend.stats.cache_path

    # Permissions do not stop root, but nobody can make a folder in the place of a file.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    monkeypatch.setenv("HOME", str(blocked))
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    uncached = runpy.run_path(str(shutil.copy(svm.__file__, tmp_path)))
    assert uncached["_descend"].stats.cache_path is None
    weights = uncached["fit_svm"](sparse.identity(2, np.float32, "csr"), np.array([0, 1]), 1.0, 1e-4)
    # Each weight minimises w^2 / 2 + (1 - w)^2.
    np.testing.assert_allclose(weights[:, 0], [2 / 3, -2 / 3, 0], atol=1e-3)


def test_the_classifier_predicts_alike_with_either(sotu, monkeypatch):
    rows = sotu.sample(1500, random_state=0)
    scores = []
    classes = rows["president"].factorize()[0]
    for least in (0, np.inf):
        monkeypatch.setattr(linear, "_LEAST_WORK", least)
        classifier = linear.LinearClassifier(LinearSettings())
        classifier.fit(rows[["text"]][:1000], classes[:1000], 0)
        scores.append(classifier.scores(rows[["text"]][1000:]))
    assert 0 < abs(scores[0] - scores[1]).max() < 1e-3


def test_a_large_sample_gets_the_same_model_in_16_bits(sotu, monkeypatch):
    rows = sotu.sample(1500, random_state=0)
    scores = []
    monkeypatch.setattr(ngrams, "_ROWS_AT_ONCE", 300)
    for most in (0, np.inf):
        monkeypatch.setattr(linear, "_COMPACT_ROWS", most)
        classifier = linear.LinearClassifier(LinearSettings())
        classifier.fit(rows[["text"]][:1000], rows["president"].factorize()[0][:1000], 0)
        scores.append(classifier.scores(rows[["text"]][1000:]))
    assert 0 < abs(scores[0] - scores[1]).max() < 1e-3


def test_fast_turns_on_each_speed_up_that_is_not_set():
    classifiers = {"mine": {"type": "linear"}, "kept": {"type": "linear", "solver": "exact"}}
    config = parse(Config, {"datasets": {"d": {"bundled": "sotu"}}, "fast": True, "classifiers": classifiers})
    solvers = [config.classifiers[name].solver for name in ("linear", "mine", "kept")]
    assert solvers == ["quick", "quick", "exact"]
    assert (config.classifiers["transformer"].recipe, config.neighbors.encoder.fast) == ("fast", True)


def test_a_class_for_each_person_gives_the_same_scores_from_a_far_smaller_model(sotu, tmp_path, monkeypatch):
    def fitted(name):
        classifier = linear.LinearClassifier(LinearSettings())
        classifier.fit(sotu[["text"]].head(300), np.arange(300) // 2, seed=0)
        (tmp_path / name).mkdir()
        classifier.save(tmp_path / name)
        stored = linear.LinearClassifier(LinearSettings())
        stored.load(tmp_path / name)
        size = sum(path.stat().st_size for path in (tmp_path / name).glob("*.npz"))
        return stored.scores(sotu[["text"]].iloc[250:350]), size

    scores, size = fitted("by rows")
    monkeypatch.setattr(linear, "_MANY_CLASSES", 1000)
    plain_scores, plain_size = fitted("plain")
    np.testing.assert_allclose(scores, plain_scores, atol=1e-4)
    assert size < plain_size / 10
