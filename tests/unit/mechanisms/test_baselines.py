"""Laplace and DP-MLM against their exact distributions."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from checks import follows
from scipy.stats import gamma, kstest

from dpsize_lib import Rewriter
from dpsize_lib.audit import audit
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.dp_mlm import DPMLM
from dpsize_lib.mechanisms.words.laplace import Laplace, laplace_noise

POINTS = {"red": (1, 0), "green": (2, 0), "blue": (1, 2), "grey": (-0.5, -1)}


@pytest.fixture
def plane(tmp_path):
    (tmp_path / "v.txt").write_text("".join(f"{word} {x} {y}\n" for word, (x, y) in POINTS.items()))
    return tmp_path / "v.txt"


def test_laplace_words_follow_the_density_integrated_over_their_cells(plane):
    axis = np.arange(-12, 12, 0.02) + 0.01
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 1, 2)
    distances = np.linalg.norm(grid - np.array(list(POINTS.values())), axis=2)
    expected = np.bincount(distances.argmin(axis=1), np.exp(-1.5 * distances[:, 1]))
    for epsilon, fits in ((1.5, True), (1.7, False)):
        counts = Counter(Rewriter("laplace", epsilon, seed=0, vectors=plane)(["green"] * 30_000))
        assert follows([counts[word] for word in POINTS], expected) == fits


def test_laplace_noise_has_a_gamma_length_and_no_favoured_direction():
    noise = laplace_noise(4.0, 5000, 50, np.random.default_rng(0))
    assert kstest(np.linalg.norm(noise, axis=1), gamma(50, scale=1 / 4).cdf).pvalue > 1e-3
    assert np.allclose(np.cov(noise.T), np.eye(50) * 51 / 16, atol=0.3)


def test_laplaces_guarantee_is_in_vector_distance_and_survives_the_audit(plane):
    mechanism = Laplace(1.5, vectors=plane)
    assert mechanism.distance("red, green", "blue, red") == pytest.approx(3)
    assert mechanism.guarantee().epsilon_per_token >= 1.5 * math.dist(POINTS["blue"], POINTS["grey"])
    checks = audit(mechanism, AuditSettings(trials=4000))
    assert set(checks["verdict"]) == {"not refuted"}
    assert checks["lower_bound"][0] > 0.5


def test_the_bundled_vectors_give_every_word_back_without_noise():
    assert Laplace(None).rewrite(["The economy grew, Zxqvb said."], np.random.default_rng(0)) == [
        "the economy grew, [unk] said."
    ]


@pytest.fixture(scope="module")
def masked(tmp_path_factory, models):
    """Return a masked language model with six ordinary tokens, so that all outputs can be listed."""
    folder = tmp_path_factory.mktemp("mlm")
    words = ["yes", "no", "we", "war", "peace", "now"]
    vocabulary = {word: n for n, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    tokenizer = transformers.BertTokenizer(vocab=vocabulary)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    model = transformers.BertForMaskedLM(
        transformers.BertConfig(vocab_size=11, initializer_range=0.5, **sizes)
    ).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder), model, tokenizer, words


@pytest.mark.parametrize("bounds", [{"clip": [-1, 1]}, {"width": 2}])
def test_dp_mlm_follows_the_chain_of_bounded_softmaxes(masked, bounds):
    folder, model, tokenizer, words = masked

    def step(draft):
        inputs = tokenizer("we war", draft, return_tensors="pt")
        logits = model(**inputs).logits[0, inputs["input_ids"][0] == 4][0, 5:].detach()
        scores = logits.clamp(-1, 1) if "clip" in bounds else (logits - logits.max()).clamp(-2, 0)
        return dict(zip(words, (scores * 5 / (2 * 2)).softmax(0).tolist(), strict=True))

    pairs = list(itertools.product(words, words))
    expected = [step("[MASK] war")[first] * step(f"{first} [MASK]")[second] for first, second in pairs]
    texts = ["we war", "yes no peace now"] * 6000  # in batches of mixed lengths too
    counts = Counter(Rewriter("dp_mlm", 5, seed=0, model=folder, batch_size=700, **bounds)(texts)[::2])
    assert sum(counts[" ".join(pair)] for pair in pairs) == 6000
    assert follows([counts[" ".join(pair)] for pair in pairs], expected)
    outputs = [*map(" ".join, pairs), "we", "we unlisted"]
    logs = DPMLM(5, model=folder, **bounds).log_likelihood(["we war"] * len(outputs), outputs)
    assert np.exp(logs) == pytest.approx([*expected, 0, 0], rel=1e-4)


def test_dp_mlm_ignores_its_batch_and_copies_nothing_past_its_limit(masked):
    texts = ["we war", "", "[MASK] [SEP]", "yes no peace now " * 9]
    one_by_one = DPMLM(5, model=masked[0], batch_size=1, max_tokens=8)
    all_at_once = DPMLM(5, model=masked[0], batch_size=4, max_tokens=8)
    rewrites = one_by_one.rewrite(texts, np.random.default_rng(0))
    assert rewrites == all_at_once.rewrite(texts, np.random.default_rng(0))
    assert [len(text.split()) for text in rewrites] == [2, 0, 6, 8]
    provenance = one_by_one.provenance()
    assert (provenance["truncated"], provenance["truncated_tokens"]) == (1, 28)


def test_dp_mlm_claims_nothing_across_lengths_and_survives_the_audit(masked, models):
    mechanism = DPMLM(1, model=masked[0], batch_size=400)
    assert mechanism.guarantee().epsilon_per_document == mechanism.distance("we", "we war") == math.inf
    assert mechanism.distance("we war", "we now") == 2
    assert set(audit(mechanism)["verdict"]) == {"not refuted"}
    with pytest.raises(DpsizeError, match="needs a masked language model"):
        Rewriter("dp_mlm", 1, model=models.bert)(["we"])
