"""What a mechanism tells the attacks about its outputs is what it does."""

from collections import Counter

import numpy as np
import pytest
from attacked import built_in
from checks import follows

from dpsize_lib.mechanisms import mechanism_for_job
from dpsize_lib.mechanisms.words.sequences import Vocabulary


def frequent(mechanism, text, trials, least):
    counts = Counter(mechanism.rewrite([text] * trials, np.random.default_rng(0)))
    outputs = [output for output, count in counts.items() if count >= least]
    return [counts[one] for one in outputs], np.exp(mechanism.log_likelihood([text] * len(outputs), outputs))


@pytest.mark.parametrize(
    "settings", [{}, {"stop_words": "keep", "unknown_words": "keep"}, {"stop_words": "mask"}]
)
def test_diffractors_likelihood_is_the_frequency_of_its_outputs(settings):
    mechanism = mechanism_for_job(built_in("diffractor", 2, **settings), "cpu")
    counts, chances = frequent(mechanism, "The peace, Zxqvbnor!", 20_000, 30)
    assert len(counts) > 3
    assert follows([*counts, 20_000 - sum(counts)], [*chances, 1 - chances.sum()])
    assert np.isneginf(mechanism.log_likelihood(["peace now", "peace!"], ["peace", "peace."])).all()


def test_every_source_of_weight_is_named():
    mechanism = mechanism_for_job(built_in("diffractor", 1, unknown_words="random"), "cpu")
    tokens = np.append(mechanism.words, "zxqvbnor")
    chances = np.exp(mechanism.log_channel(tokens, np.arange(len(tokens)), np.full(len(tokens), 100)))
    assert chances[-1] == pytest.approx(1 / len(mechanism.words))
    assert chances[np.isin(tokens, mechanism.sources(tokens[[100]]))].sum() > 0.999 * chances[:-1].sum()


def test_dp_prompts_likelihood_multiplies_the_chances_of_its_draws(models, monkeypatch):
    mechanism = mechanism_for_job(built_in("dp_prompt", 9, model=models.t5, max_new_tokens=3), "cpu")
    sample, drawn, compared = type(mechanism.sampler).sample, [], 0

    def noted(sampler, logits, rngs):
        tokens, tickets = sample(sampler, logits, rngs), sampler.tickets(logits)[0].double()
        drawn.append((int(tokens), float((tickets[tokens] / tickets.sum()).log())))
        return tokens

    monkeypatch.setattr(type(mechanism.sampler), "sample", noted)
    for seed in range(10):
        drawn.clear()
        [rewrite] = mechanism.rewrite(["the war"], np.random.default_rng(seed))
        spelt = mechanism._model.tokenizer(rewrite, add_special_tokens=False)["input_ids"]
        if spelt == [token for token, _ in drawn]:
            found = mechanism.log_likelihood(["the war", "a far longer text than that"], [rewrite] * 2)
            assert found[1] != found[0] == pytest.approx(sum(log for _, log in drawn), abs=1e-3)
            compared += 1
    assert compared >= 3


def test_the_mask_is_one_token():
    vocabulary = Vocabulary()
    rows = vocabulary.encode(["([unk]), Peace", "", "peace"]).split()
    assert [vocabulary.tokens[row].tolist() for row in rows] == [
        ["(", "[unk]", ")", ",", "peace"],
        [],
        ["peace"],
    ]
