"""SanText, TEM and CusText against their papers' formulas, on words in three clusters."""

import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from checks import follows
from scipy.spatial.distance import cdist
from scipy.special import softmax

from dpsize_lib import Rewriter
from dpsize_lib.errors import DpsizeError

WORDS = [f"w{letter}" for letter in "abcdefghijkl"]
VECTORS = (np.random.default_rng(0).normal(size=(12, 3)) / 2 + 4 * np.eye(3)[np.arange(12) % 3]).round(4)
DISTANCES = cdist(VECTORS, VECTORS)


@pytest.fixture
def make(tmp_path):
    """Return a function that creates a seeded Rewriter on the twelve words."""
    lines = (" ".join([word, *map(str, vector)]) for word, vector in zip(WORDS, VECTORS, strict=True))
    (tmp_path / "v.txt").write_text("\n".join(lines))

    def make_rewriter(name, epsilon, **options):
        return Rewriter(name, epsilon, seed=0, vectors=tmp_path / "v.txt", **options)

    return make_rewriter


def custext(word, epsilon):
    """Return the paper's weight of each replacement, when the word's set is its cluster."""
    inside = np.arange(12) % 3 == word % 3
    return inside * np.exp(epsilon / 2 * (1 - DISTANCES[word] / DISTANCES[word, inside].max()))


CASES = {
    "santext": ({}, lambda word, epsilon: np.exp(-epsilon / 2 * DISTANCES[word])),
    "tem": ({"radius": 1.5}, lambda word, epsilon: np.exp(-epsilon / 2 * DISTANCES[word].clip(max=1.5))),
    "custext": ({"set_size": 4}, custext),
}


@pytest.mark.parametrize("name", CASES)
def test_frequencies_and_likelihoods_match_the_exact_distribution(make, name):
    options, weights = CASES[name]
    rewriter = make(name, 1.6, **options)
    written = [text.split() for text in rewriter(["wh wa"] * 40_000)]
    for place, word in enumerate((7, 0)):
        exact = weights(word, 1.6)
        seen = Counter(row[place] for row in written)
        counts = np.array([seen[output] for output in WORDS])
        assert counts[exact > 0].sum() == 40_000
        assert follows(counts[exact > 0], exact[exact > 0])
        assert not follows(counts[exact > 0], weights(word, 2)[exact > 0])
        stated = np.exp(rewriter.mechanism.log_likelihood([WORDS[word]] * 12, WORDS))
        assert stated == pytest.approx(exact / exact.sum(), rel=5e-3)


def test_tem_is_its_papers_noisy_maximum_with_one_stand_in_for_the_far_words(make):
    rng = np.random.default_rng(0)
    near = DISTANCES[0] <= 2
    scores = np.append(-DISTANCES[0, near], -2 + 2 * math.log((~near).sum()) / 1.5)
    chosen = (scores + rng.gumbel(scale=2 / 1.5, size=(40_000, len(scores)))).argmax(axis=1)
    stated = np.exp(make("tem", 1.5, radius=2).mechanism.log_probabilities("wa"))
    assert follows(np.bincount(chosen), [*stated[near], stated[~near].sum()])
    radius = make("tem", 5).guarantee.parameters["radius"]
    assert softmax([0, *[-5 * radius / 2] * 11])[0] == pytest.approx(0.999, abs=1e-5)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("epsilon", [1e-6, 1, 30, 1e6])
def test_every_pair_of_words_keeps_to_the_claim(make, name, epsilon):
    mechanism = make(name, epsilon, **CASES[name][0]).mechanism
    logs = {word: mechanism.log_probabilities(word) for word in WORDS}
    for (left, first), (right, second) in combinations(enumerate(WORDS), 2):
        distance = mechanism.distance(first, second)
        possible = np.isfinite(logs[first])
        if name == "custext":
            assert distance == (1 if left % 3 == right % 3 else math.inf)
        else:
            assert distance == pytest.approx(
                min(DISTANCES[left, right], CASES[name][0].get("radius", 99)), abs=5e-3
            )
        loss = np.abs(logs[first][possible] - logs[second][possible]).max()
        assert loss <= min(epsilon * distance, mechanism.guarantee().epsilon_per_token) + 1e-12


def test_custext_says_what_it_leaves_open_and_makes_no_small_set(make):
    rewriter = make("custext", 1, set_size=5)
    assert "no guarantee between words of two sets" in str(rewriter.guarantee)
    assert rewriter.guarantee.epsilon_per_document == math.inf
    assert rewriter(["wk wl"]) == ["[unk] [unk]"]
    with pytest.raises(DpsizeError, match="only 12 words"):
        make("custext", 1)


@pytest.mark.parametrize("name", CASES)
def test_texts_with_no_known_word_are_rewritten_and_scored(make, name):
    rewriter = make(name, 1, **CASES[name][0])
    assert rewriter(["", "zz!"]) == ["", "[unk]!"]
    assert rewriter.mechanism.log_likelihood(["zz!"], ["[unk]!"]).tolist() == [0]
    assert set(rewriter.mechanism.sources(np.array(["zz"], dtype=object))[0]) == {"zz"}
