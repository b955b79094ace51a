"""1-Diffractor against its exact distribution, and the tokens that it works on."""

import math
import re
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pandas as pd
import pytest
from checks import follows
from scipy.stats import dlaplace

from dpsize_lib.disk.storage import write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.text.tokens import detokenize_all, spell, tokenize, tokenize_all
from dpsize_lib.mechanisms.words.diffractor import DiffractorSettings
from dpsize_lib.mechanisms.words.geometric import step_probability, two_sided_geometric
from dpsize_lib.stages.privatize import noise_source, privatize

LISTS = {"one": ["ant", "bee", "cat", "dog", "eel", "fox"], "two": ["cat", "fox", "ant", "eel", "bee", "dog"]}


def diffractor(epsilon, **settings):
    return create_mechanism(DiffractorSettings(**settings), epsilon)


def stored(tmp_path, lists):
    """Write the lists to a Parquet file, and return its path."""
    write_frame(pd.DataFrame(lists), tmp_path / "lists.parquet", {})
    return str(tmp_path / "lists.parquet")


@pytest.mark.parametrize("epsilon", [0.1, 0.5, 1, 3])
def test_noise_is_discrete_laplace(epsilon):
    limit = 12
    noise = two_sided_geometric(epsilon, 200_000, limit, np.random.default_rng(0))
    counts = np.bincount(noise + limit, minlength=2 * limit + 1)

    def exact(rate):
        probabilities = dlaplace.pmf(np.arange(-limit, limit + 1), rate)
        probabilities[[0, -1]] = dlaplace.cdf(-limit, rate)
        return probabilities

    assert follows(counts, exact(epsilon))
    assert not follows(counts, exact(1.05 * epsilon))


@pytest.mark.parametrize("epsilon", [1e-9, 0.5, 1, 3, 36, 1000])
def test_rounding_never_reduces_the_noise(epsilon):
    q = step_probability(epsilon)
    assert (Fraction(q) * 2**53).denominator == 1
    with mpmath.workdps(50):
        assert 0 <= q - mpmath.exp(-epsilon) < 1e-15


@pytest.mark.parametrize("word", ["ant", "dog"])
def test_words_follow_the_mixture_over_lists_with_clamping(tmp_path, word):
    exact = Counter()
    for words in LISTS.values():
        for step in range(-80, 81):
            exact[words[min(max(words.index(word) + step, 0), 5)]] += math.exp(-0.7 * abs(step))
    mechanism = diffractor(0.7, lists=stored(tmp_path, LISTS))
    seen = Counter(mechanism.rewrite([word] * 50_000, np.random.default_rng(1)))
    assert follows([seen[w] for w in exact], list(exact.values()))


@pytest.mark.parametrize(("epsilon", "share"), [(0.5, 0.245), (1, 0.462), (3, 0.905)])
def test_bundled_lists_leave_the_stated_share_unchanged(epsilon, share):
    mechanism = diffractor(epsilon)
    rewrites = mechanism.rewrite(["economy"] * 30_000, np.random.default_rng(2))
    assert rewrites.count("economy") / 30_000 == pytest.approx(share, abs=0.01)
    assert mechanism.guarantee().parameters == {"lists": 2, "words": 34_000}


def test_unknown_tokens_are_masked_whole():
    text = "Write to Zxqvbn at john.smith@example.com, @mary or https://a.org/b on 555-0199 \N{SNOWMAN}"
    [rewrite] = diffractor(50).rewrite([text], np.random.default_rng(0))
    assert rewrite == "write to [unk] at [unk], [unk] or [unk] on [unk] [unk]"


def test_what_passes_through_is_named_in_the_guarantee():
    mechanism = diffractor(0.01, stop_words="keep", unknown_words="keep")
    assert mechanism.rewrite(["It isn't   Zxqvbn."], np.random.default_rng(0)) == ["it is not zxqvbn."]
    assert str(mechanism.guarantee()).count("pass through") == 2
    assert "pass through" not in str(diffractor(1).guarantee())


def test_random_replacement_is_uniform(tmp_path):
    mechanism = diffractor(50, lists=stored(tmp_path, LISTS), unknown_words="random")
    seen = Counter(mechanism.rewrite(["zebra"] * 6000, np.random.default_rng(0)))
    assert set(seen) == set(LISTS["one"])
    assert follows(list(seen.values()), np.ones(6))


def test_texts_keep_their_places_in_a_shard():
    texts = ["", "one two", " ", "three", ""]
    assert diffractor(50).rewrite(texts, np.random.default_rng(0)) == ["", "one two", "", "three", ""]
    assert diffractor(50).rewrite([""], np.random.default_rng(0)) == [""]


@pytest.mark.parametrize("second", [["a", "b", "d"], ["a", "a", "b"]])
def test_lists_with_different_words_are_refused(tmp_path, second):
    with pytest.raises(DpsizeError, match="same two or more words"):
        diffractor(1, lists=stored(tmp_path, {"one": ["a", "b", "c"], "two": second}))


def test_noise_repeats_with_its_seed_and_differs_between_shards_and_variants():
    mechanism = diffractor(0.5)
    texts = ["strong economy " * 20] * 2
    mechanism.shard_size = 1
    first = privatize(mechanism, texts, noise_source(42, "d", "v"))
    assert first == privatize(mechanism, texts, noise_source(42, "d", "v"))
    others = [privatize(mechanism, texts, noise_source(*key))[0] for key in [(43, "d", "v"), (42, "d", "w")]]
    assert len({*first, *others}) == 4


def test_the_bundled_lists_cover_everyday_words(sotu):
    text = "i am a number, and it is not the agent's mark"
    assert diffractor(50).rewrite([text], np.random.default_rng(0)) == [text]
    words = " ".join(diffractor(50).rewrite(sotu["text"].tolist(), np.random.default_rng(0))).split()
    assert sum("[unk]" in word for word in words) / len(words) < 0.02


def test_cutting_up_all_texts_at_once_equals_doing_it_one_by_one():
    rng = np.random.default_rng(0)
    parts = [*"ab1_@.,'-/($) \t\n\u00a0\u2019\u00b2\u0301İ😀\0", "n't", "www.", "a@b.c", "3.5"]
    texts = []
    for _ in range(3000):
        places = rng.integers(len(parts), size=rng.integers(12))
        texts.append("".join(parts[place] for place in places))
    distinct, numbers, edges = tokenize_all(texts)
    tokens_by_text = [distinct[numbers[start:end]].tolist() for start, end in pairwise(edges)]
    assert tokens_by_text == [tokenize(text) for text in texts]
    spaced = (" ".join(tokenize(text)) for text in texts)
    expected = [re.sub(r" (?=[,.;:!?%)'/-])|(?<=[($#'/-]) ", "", text) for text in spaced]
    assert detokenize_all(spell(distinct), numbers, edges) == expected
