"""What a mechanism tells the attacks about its outputs is what it does."""

from collections import Counter

import numpy as np
import pytest
from attacked import built_in
from checks import follows

from dpsize_lib.mechanisms import mechanism_for_job
from dpsize_lib.mechanisms.text.sequences import Vocabulary


def frequent_outputs(mechanism, text, trials, least):
    """Return the counts and the stated chances of the rewrites that come up at least so often."""
    counts = Counter(mechanism.rewrite([text] * trials, np.random.default_rng(0)))
    outputs = [output for output, count in counts.items() if count >= least]
    chances = np.exp(mechanism.log_likelihood([text] * len(outputs), outputs))
    return [counts[output] for output in outputs], chances


@pytest.mark.parametrize(
    "settings", [{}, {"stop_words": "keep", "unknown_words": "keep"}, {"stop_words": "mask"}]
)
def test_diffractors_likelihood_is_the_frequency_of_its_outputs(settings):
    mechanism = mechanism_for_job(built_in("diffractor", 2, **settings), "cpu")
    counts, chances = frequent_outputs(mechanism, "The peace, Zxqvbnor!", 20_000, 30)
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
    sampler_class = type(mechanism.sampler)
    sample = sampler_class.sample
    drawn_tokens = []
    log_chances = []

    def sample_and_record(sampler, logits, rngs):
        tokens = sample(sampler, logits, rngs)
        tickets = sampler.tickets(logits)[0].double()
        drawn_tokens.append(int(tokens))
        log_chances.append(float((tickets[tokens] / tickets.sum()).log()))
        return tokens

    monkeypatch.setattr(sampler_class, "sample", sample_and_record)
    compared = 0
    for seed in range(10):
        drawn_tokens.clear()
        log_chances.clear()
        [rewrite] = mechanism.rewrite(["the war"], np.random.default_rng(seed))
        if mechanism._model.tokenizer(rewrite, add_special_tokens=False)["input_ids"] != drawn_tokens:
            continue
        texts = ["the war", "a far longer text than that"]
        from_original, from_other_text = mechanism.log_likelihood(texts, [rewrite] * 2)
        assert from_original == pytest.approx(sum(log_chances), abs=1e-3)
        assert from_other_text != from_original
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
