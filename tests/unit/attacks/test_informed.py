"""The informed attacker and its solver, against known answers."""

import numpy as np
import pytest
from attacked import built_in, case_of, own
from scipy import sparse
from sklearn.svm import LinearSVC

from dpsize_lib.attacks.informed import Informed
from dpsize_lib.attacks.methods.many_views import Products, solve
from dpsize_lib.errors import DpsizeError


def accuracy(case):
    """Return the attacker's accuracy on the validation rows, in percent."""
    rows = Informed().run(case).rows
    assert rows["id"].tolist() == case.scored["id"].tolist()
    return 100 * (rows["truth"] == rows["predicted"]).mean()


@pytest.mark.parametrize("is_compiled", [False, True])
def test_the_solver_finds_liblinears_optimum(is_compiled):
    rows = sparse.random(300, 40, 0.1, "csr", np.float32, rng=0)
    ngrams = sparse.random(40, 25, 0.1, "csr", np.float32, rng=0)
    classes = np.random.default_rng(0).integers(3, size=300)
    signs = np.where(classes[:, None] == np.arange(3), 1, -1).astype(np.float32)
    features = sparse.hstack([rows, rows @ ngrams]).toarray()
    liblinear = LinearSVC(C=0.2, fit_intercept=False, tol=1e-8).fit(features, classes)
    expected = liblinear.decision_function(features)
    assert rows @ solve(Products(rows, is_compiled), ngrams, signs, 0.2) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("name", "expected"), [("Copy", 100), ("Disguise", 100), ("Constant", 25)])
def test_known_answers(name, expected, tmp_path):
    authors = [["red", "green", "blue", "grey"][row % 4] for row in range(200)]
    texts = [f"text {row} is {author}" for row, author in enumerate(authors)]
    assert accuracy(case_of(texts, own(name), tmp_path, 1, authors)) == expected


def test_fresh_rewrites_make_it_stronger(sotu, tmp_path):
    words = sotu["text"].str.findall(" ([a-z]{5,})").explode().value_counts().index[:200].to_numpy()
    rng = np.random.default_rng(0)
    authors = np.arange(400) % 4
    texts = [" ".join(rng.choice(words[author::4], 3)) for author in authors]
    variant = built_in("diffractor", 0.2)
    with_none = accuracy(case_of(texts, variant, tmp_path, 0, map(str, authors)))
    with_eight = accuracy(case_of(texts, variant, tmp_path, 8, map(str, authors)))
    assert with_eight > with_none + 10


def test_it_never_trains_on_a_copy_of_a_scored_text(tmp_path):
    with pytest.raises(DpsizeError, match="copy of a validation text"):
        accuracy(case_of(["same"] * 10, own("Copy"), tmp_path, 0, "ababababab"))
