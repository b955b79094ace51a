"""DP-Prompt, and the token sampler and decoding loop that it runs on."""

import math
from collections import Counter

import mpmath
import numpy as np
import pytest
import torch
from checks import follows
from scipy.special import softmax
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.mechanisms.models.dp_bart import DPBartSettings
from dpsize_lib.mechanisms.models.dp_prompt import DPPromptSettings
from dpsize_lib.mechanisms.models.generation.decoders import LibraryDecoder, decoder_for
from dpsize_lib.mechanisms.models.generation.seq2seq import Seq2Seq
from dpsize_lib.mechanisms.models.generation.token_sampler import TokenSampler
from dpsize_lib.mechanisms.randomness.lottery import uniform_below

LOGITS = np.array([9.0, 3.5, 2.0, 1.0, 0.0, -1.0, -6.0, -200.0])
TEXTS = ["we must act", "the people of this great nation will work for peace in the world", "", "our year"]


def count_draws(sampler, count=40_000):
    """Return how often the sampler draws each token under `LOGITS`."""
    tokens = sampler.sample(torch.tensor(LOGITS).repeat(count, 1), [np.random.default_rng(0)] * count)
    return np.bincount(tokens, minlength=len(LOGITS))


@pytest.mark.parametrize(
    ("sampling", "bounds", "scores"),
    [
        ("clipped", (-2, 3), np.clip(LOGITS, -2, 3)),
        ("normalized", (-2, 3), (np.clip(LOGITS, -2, 3) + 2) / 5),
        ("recentered", (-8, 0), np.clip(LOGITS - 9, -8, 0)),
    ],
)
def test_tokens_follow_the_stated_softmax(sampling, bounds, scores):
    counts = count_draws(TokenSampler(sampling, bounds, 1.5))
    assert follows(counts, softmax(scores / 1.5))
    assert not follows(counts, softmax(scores / 1.9))


def test_top_k_samples_among_the_likeliest_only():
    counts = count_draws(TokenSampler("clipped", (-95, 8), 3.0, top_k=3))
    assert counts[3:].sum() == 0
    assert follows(counts[:3], softmax(np.array([8, 3.5, 2]) / 3))


@pytest.mark.parametrize(
    ("sampling", "bounds", "temperature"),
    [("recentered", (-7, 0), 0.5), ("clipped", (-95, 8), 1.5), ("normalized", (-95, 8), 1.25)],
)
def test_realised_probabilities_obey_epsilon_on_the_worst_pair(sampling, bounds, temperature):
    sampler = TokenSampler(sampling, bounds, temperature)
    logits = torch.full((2, 32_128), -1e4)
    logits[0, 0] = 1e4
    logits[1, 1:] = 1e4
    tickets = sampler.tickets(logits).tolist()
    assert min(map(min, tickets)) >= 1
    assert max(map(sum, tickets)) < 2**63
    with mpmath.workdps(50):
        loss = mpmath.log(mpmath.mpf(tickets[0][0] * sum(tickets[1])) / (tickets[1][0] * sum(tickets[0])))
        assert 0.25 * sampler.epsilon < loss <= sampler.epsilon


@pytest.mark.parametrize(
    ("settings", "epsilon"),
    [
        ({"sampling": "normalized"}, 2 / 1.5),
        ({"sampling": "clipped"}, 206 / 1.5),
        ({"sampling": "clipped", "clip": (-3, 3)}, 8),
        ({"width": 6}, 8),
        ({"top_k": 50}, math.inf),
    ],
)
def test_guarantee_follows_the_parameters_and_not_the_label(settings, epsilon):
    settings = DPPromptSettings(budgets=[1, 1.33], temperatures=[9, 1.5], **settings)
    guarantee = create_mechanism(settings.for_budget(1.33), 1.33).guarantee()
    assert guarantee.epsilon == pytest.approx(epsilon)
    assert guarantee.epsilon_per_document == pytest.approx(150 * epsilon)
    assert guarantee.notion == ("none" if epsilon == math.inf else "pure")


def test_a_derived_temperature_never_overshoots_the_budget():
    for budget in np.random.default_rng(0).uniform(0.01, 300, 300):
        epsilon = create_mechanism(DPPromptSettings(), budget).guarantee().epsilon
        assert budget * (1 - 1e-12) < epsilon <= budget


def test_printed_losses_round_up():
    values = (4 / 3, 0.5, 1e-5, 20600.01, 1500, math.inf)
    assert list(map(format_loss, values)) == ["1.334", "0.5", "1e-05", "20601", "1500", "inf"]


def test_text_output_covers_the_vocabulary_whatever_the_checkpoint_asks(models):
    settings = DPPromptSettings(model=models.t5, width=2, max_new_tokens=1, batch_size=1000, prompt="{text}")
    seen = Counter(create_mechanism(settings, 4).rewrite(["we must act"] * 10_000, np.random.default_rng(0)))

    tokenizer = AutoTokenizer.from_pretrained(models.t5)
    model = AutoModelForSeq2SeqLM.from_pretrained(models.t5)
    assert model.generation_config.top_k == 3
    output = model(**tokenizer("we must act", return_tensors="pt"), decoder_input_ids=torch.tensor([[1]]))
    logits = output.logits[0, 0].detach().numpy().astype(float)
    exact = Counter()
    for token, probability in enumerate(softmax(np.clip(logits - logits.max(), -2, 0))):
        exact[tokenizer.decode([token], skip_special_tokens=True)] += probability
    assert follows([seen[word] for word in exact], list(exact.values()))


def test_the_decoding_loop_agrees_with_greedy_generate(models):
    settings = DPPromptSettings(model=models.bart, top_k=1, max_new_tokens=12, prompt="{text}")
    tokenizer = AutoTokenizer.from_pretrained(models.bart)
    model = AutoModelForSeq2SeqLM.from_pretrained(models.bart)
    expected = []
    for text in TEXTS:
        inputs = tokenizer(text, return_tensors="pt")
        [output] = model.generate(**inputs, max_new_tokens=12, forced_eos_token_id=None)
        expected.append(tokenizer.decode(output, skip_special_tokens=True))
    assert len(set(expected)) > 1
    assert create_mechanism(settings, 10).rewrite(TEXTS, np.random.default_rng(0)) == expected


def test_rewrites_do_not_depend_on_the_batch(models):
    def rewrite(batch_size):
        settings = DPPromptSettings(model=models.t5, batch_size=batch_size, max_new_tokens=100)
        return create_mechanism(settings, 5).rewrite(TEXTS * 3, np.random.default_rng(0))

    alone = rewrite(1)
    lengths = [len(text.split()) for text in alone]
    assert min(lengths) < 60 < max(lengths) <= 100  # some rows left their batch early
    assert rewrite(12) == alone


def test_a_long_text_is_cut_and_counted_and_the_instruction_stays(models):
    settings = DPPromptSettings(model=models.t5, max_input_tokens=3, prompt="{text} now")
    mechanism = create_mechanism(settings, 5)
    assert [mechanism._prompt(text) for text in TEXTS[:2]] == ["we must act now", "the people of now"]
    assert mechanism.provenance()["truncated"] == 1


def test_nan_logits_stop_the_run(models):
    mechanism = create_mechanism(DPPromptSettings(model=models.t5), 5)
    mechanism._model.model.decoder.final_layer_norm.weight.data[0] = math.nan
    with pytest.raises(DpsizeError, match="NaN"):
        mechanism.rewrite(TEXTS, np.random.default_rng(0))


def test_a_model_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(DpsizeError, match=tmp_path.name):
        create_mechanism(DPPromptSettings(model=str(tmp_path)), 5).rewrite(TEXTS, np.random.default_rng(0))


@pytest.mark.parametrize("spread", [0.5, 3, 30])
def test_the_sparse_sampler_picks_the_token_that_the_tickets_say(spread):
    sampler = TokenSampler("recentered", (-7.1, 0), 1.3)
    logits = spread * torch.randn(400, 300, generator=torch.Generator().manual_seed(0))
    logits[:100, -1] = 2 * spread
    logits[100:200, 0] = 2 * spread
    expected = []
    for seed, cumulative in enumerate(sampler.tickets(logits).cumsum(dim=1).numpy()):
        ticket = uniform_below(int(cumulative[-1]), np.random.default_rng(seed))
        expected.append(np.searchsorted(cumulative, ticket, side="right"))
    rngs = [np.random.default_rng(seed) for seed in range(400)]
    assert sampler.sample(logits, rngs).tolist() == expected


@pytest.mark.parametrize("architecture", ["t5", "bart"])
def test_our_decoders_give_the_logits_of_the_library_as_rows_leave(models, architecture):
    writer = Seq2Seq(DPPromptSettings(model=getattr(models, architecture)), "cpu")
    plain_model = AutoModelForSeq2SeqLM.from_pretrained(getattr(models, architecture)).eval()
    states, mask = writer.encode_prompts(writer.tokenizer(TEXTS)["input_ids"])
    our_decoder = decoder_for(writer.model, states, mask, 40)
    library_decoder = LibraryDecoder(plain_model, states, mask)
    assert type(our_decoder) is not LibraryDecoder
    rows_kept_after_step = {5: [3, 1, 2], 20: [0, 2]}
    row_count = len(TEXTS)
    with torch.inference_mode():
        for step in range(40):
            tokens = torch.arange(row_count) * 7 + step
            assert torch.allclose(our_decoder.step(tokens), library_decoder.step(tokens), atol=1e-3)
            if step in rows_kept_after_step:
                kept_rows = torch.tensor(rows_kept_after_step[step])
                our_decoder.keep(kept_rows)
                library_decoder.keep(kept_rows)
                row_count = len(kept_rows)


@pytest.mark.parametrize(("settings_class", "model"), [(DPPromptSettings, "t5"), (DPBartSettings, "bart")])
def test_running_out_of_memory_halves_the_batch_and_changes_no_text(models, settings_class, model):
    def rewrite(rows_that_fit):
        mechanism = create_mechanism(settings_class(model=getattr(models, model)), 5)
        write = mechanism._model.write

        def limited(*arguments):
            written = write(*arguments)
            if len(written) > rows_that_fit:
                raise torch.OutOfMemoryError
            return written

        mechanism._model.write = limited
        return mechanism.rewrite(TEXTS * 2, np.random.default_rng(0))

    assert rewrite(3) == rewrite(8)
    with pytest.raises(DpsizeError, match="single text"):
        rewrite(0)


def test_a_cap_beyond_the_models_positions_is_refused(models):
    with pytest.raises(DpsizeError, match=r"at most 128 tokens\. Lower 'max_new_tokens'"):
        create_mechanism(DPPromptSettings(model=models.bart), 5).rewrite(TEXTS, np.random.default_rng(0))


def test_bfloat16_writes_text_under_the_same_guarantee(models):
    full = create_mechanism(DPPromptSettings(model=models.t5, dtype="float32", max_new_tokens=1), 5)
    half = create_mechanism(DPPromptSettings(model=models.t5, dtype="bfloat16", max_new_tokens=1), 5)
    assert half.guarantee().epsilon_per_document == full.guarantee().epsilon_per_document == 5
    full_rewrites = full.rewrite(TEXTS * 10, np.random.default_rng(0))
    half_rewrites = half.rewrite(TEXTS * 10, np.random.default_rng(0))
    assert np.mean(np.equal(full_rewrites, half_rewrites)) > 0.5
