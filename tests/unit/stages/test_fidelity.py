"""Controls, fidelity, what a guarantee comes to on a corpus, and the preview."""

import math

import numpy as np
import pandas as pd
import pytest

from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.baselines.controls import ControlSettings
from dpsize_lib.mechanisms.models.dp_bart import DPBartSettings
from dpsize_lib.mechanisms.models.dp_prompt import DPPromptSettings
from dpsize_lib.mechanisms.words.diffractor import DiffractorSettings
from dpsize_lib.metrics.fidelity import closer_than_random, cosines, surviving_shares
from dpsize_lib.stages.fidelity import measure_exposure

FRAME = pd.DataFrame({"text": ["The Zxqvbn dog, 42", "a cat", "dog", "cat"], "attribute": list("aaab")})


def test_surviving_shares_by_hand():
    shares = surviving_shares(
        ["the cat paid 3.50 the Ann", "the cat saw 7 Bob"], ["The 3.50 bob", "cat saw 3.50"]
    )
    assert shares == {"words_kept": 4 / 11, "rare_words_kept": 1 / 4, "numbers_kept": 1 / 2}
    assert math.isnan(surviving_shares(["a"], ["a"])["numbers_kept"])


def test_cosines_equal_the_full_matrix():
    originals, rewrites = np.random.default_rng(0).normal(size=(2, 9, 4))
    matrix = rewrites @ originals.T
    own, others = cosines(originals, rewrites)
    assert own == pytest.approx(matrix.diagonal())
    assert others == pytest.approx(matrix[~np.eye(9, dtype=bool)].reshape(9, 8).mean(axis=1))


def test_unrelated_rewrites_seldom_pass_for_close():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(300, 2, 16, 32))
    assert sum(closer_than_random(*cosines(*pair)) for pair in draws) <= 8
    assert all(closer_than_random(*cosines(one, one + other)) for one, other in draws)


def test_an_author_pays_for_each_text(models):
    bart = measure_exposure(FRAME, create_mechanism(DPBartSettings(model=models.bart), 500), "attribute")
    assert [bart[f"{name}_per_author"] for name in ("texts", "epsilon", "delta")] == pytest.approx(
        [3, 1500, 3e-5]
    )
    prompt = measure_exposure(FRAME, create_mechanism(DPPromptSettings(max_new_tokens=10), 2), "attribute")
    assert (prompt["epsilon_per_author"], prompt["passed_through"]) == (60, 0)
    each_row = measure_exposure(FRAME, create_mechanism(DPPromptSettings(max_new_tokens=10), 2), None)
    assert each_row["epsilon_per_author"] == 20


@pytest.mark.parametrize(
    ("settings", "copied"), [({}, 1), ({"unknown_words": "keep", "stop_words": "keep"}, 5)]
)
def test_tokens_that_pass_through_are_counted(settings, copied):
    assert (
        measure_exposure(FRAME, create_mechanism(DiffractorSettings(**settings), 1), None)["passed_through"]
        == copied / 9
    )


def test_shuffling_moves_every_text_to_another_row():
    texts = list(map(str, range(50)))
    moved = create_mechanism(ControlSettings(type="shuffle"), None).rewrite(texts, np.random.default_rng(0))
    assert sorted(moved) == sorted(texts)
    assert all(map(str.__ne__, moved, texts))


def test_without_noise_a_mechanism_is_deterministic_and_claims_nothing(models):
    for settings in (
        DiffractorSettings(noise=False),
        DPPromptSettings(model=models.t5, noise=False, max_new_tokens=9),
        DPBartSettings(model=models.bart, noise=False),
    ):
        mechanism = create_mechanism(settings, None)
        first, second = (
            mechanism.rewrite(["we must act"] * 4, np.random.default_rng(seed)) for seed in (0, 1)
        )
        assert len({*first, *second}) == 1
        assert (mechanism.guarantee().notion, mechanism.guarantee().epsilon) == ("none", math.inf)
