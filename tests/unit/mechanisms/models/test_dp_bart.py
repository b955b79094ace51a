"""DP-BART's calibration, its clip and its noise."""

import math

import mpmath
import numpy as np
import pytest
import torch
from scipy.stats import kstest
from transformers import BartConfig

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.models.dp_bart import DPBartSettings
from dpsize_lib.mechanisms.models.gaussian import analytic_sigma
from dpsize_lib.mechanisms.models.truncation import Truncation


def encode(mechanism, texts):
    """Return the encoder's states for these texts, as `rewrite` computes them."""
    return mechanism.encode(mechanism._tokenize(texts, Truncation()))


@pytest.mark.parametrize(
    ("length", "sigmas"), [(20, (0.895704, 0.609311, 0.488988)), (64, (1.602284, 1.089969, 0.874728))]
)
def test_sigma_at_the_size_of_bart_base(tmp_path, length, sigmas):
    BartConfig(d_model=768).save_pretrained(tmp_path)
    settings = DPBartSettings(model=str(tmp_path), max_length=length)
    for epsilon, sigma in zip((500, 1000, 1500), sigmas, strict=True):
        guarantee = create_mechanism(settings, epsilon).guarantee()
        assert guarantee.parameters["sigma"] == pytest.approx(sigma, abs=1e-6)
        assert (guarantee.epsilon, guarantee.delta, guarantee.unit) == (epsilon, 1e-5, "document")


@pytest.mark.parametrize("epsilon", [0.01, 1, 10, 500, 1e5])
@pytest.mark.parametrize("delta", [1e-2, 1e-5, 1e-12])
def test_calibration_is_tight_and_never_overshoots(epsilon, delta):
    with mpmath.workdps(60):
        scale = mpmath.mpf(analytic_sigma(epsilon, delta, 3.0)) / 3
        near = mpmath.ncdf(1 / (2 * scale) - epsilon * scale)
        far = mpmath.ncdf(-1 / (2 * scale) - epsilon * scale)
        assert delta * (1 - 1e-5) < near - mpmath.exp(epsilon) * far <= delta


def test_sigma_follows_the_clip_range(models):
    narrow = create_mechanism(DPBartSettings(model=models.bart, clip=(-0.1, 0.1)), 100)
    wide = create_mechanism(DPBartSettings(model=models.bart, clip=(0, 0.6)), 100)
    assert wide.sigma == pytest.approx(3 * narrow.sigma)


def test_clipping_meets_the_sensitivity_and_no_more(models):
    mechanism = create_mechanism(DPBartSettings(model=models.bart), 100)
    extreme = torch.full((1, 20, 16), 50.0)
    high = mechanism.release(extreme, np.random.default_rng(0))
    low = mechanism.release(-extreme, np.random.default_rng(0))
    assert (high - low).norm() == pytest.approx(0.2 * math.sqrt(20 * 16), rel=1e-12)
    assert mechanism.sensitivity == pytest.approx(0.2 * math.sqrt(20 * 16), rel=1e-12)


def test_noise_is_gaussian_and_independent_over_all_positions(models):
    mechanism = create_mechanism(DPBartSettings(model=models.bart, max_length=4), 100)
    states = encode(mechanism, ["we"] * 4000)
    noise = (mechanism.release(states, np.random.default_rng(0)) - states.clamp(-0.1, 0.1)).flatten(1).numpy()
    assert noise.shape == (4000, 4 * 16)
    assert kstest(noise.ravel() / mechanism.sigma, "norm").pvalue > 1e-3
    assert np.abs(np.cov(noise.T) / mechanism.sigma**2 - np.eye(64)).max() < 0.1


def test_the_text_reaches_the_output_through_the_clipped_values_alone(models):
    """With a range that no encoder value enters, texts of any length clip to the same values."""
    mechanism = create_mechanism(DPBartSettings(model=models.bart, clip=(-51, -50)), 1)
    short = mechanism.rewrite([""] * 8, np.random.default_rng(0))
    long = mechanism.rewrite(["we must act " * 30] * 8, np.random.default_rng(0))
    assert short == long
    assert len(set(short)) > 1
    assert mechanism.provenance()["truncated"] == 8


def test_other_architectures_are_refused(models):
    with pytest.raises(DpsizeError, match="needs a BART model"):
        create_mechanism(DPBartSettings(model=models.t5), 1)


def test_bart_base_copies_a_sentence_without_clip_or_noise():
    texts = ["The economy is strong.", "We will win, we will win, we will win this year."]
    mechanism = create_mechanism(DPBartSettings(), 500)
    assert mechanism.decode(encode(mechanism, texts)) == texts


def test_chunks_share_the_budget_and_are_as_many_for_any_text(models):
    whole = create_mechanism(DPBartSettings(model=models.bart, max_length=5, chunks=1), 100)
    chunked = create_mechanism(DPBartSettings(model=models.bart, max_length=5, chunks=4), 100)
    assert chunked.sigma == pytest.approx(2 * whole.sigma)
    assert chunked.guarantee().epsilon_per_document == 100
    states = encode(
        chunked, ["", "we must act the people of this great nation will work for peace in the world"]
    )
    assert states.shape == (2, 4 * 5, 16)
    assert torch.allclose(states[1, 5:10], encode(whole, ["the people of"])[0], atol=1e-5)

    assert len(chunked.rewrite(["we " * 15, "we"], np.random.default_rng(0))) == 2
    counts = chunked.provenance()
    assert (counts["truncated"], counts["truncated_tokens"], counts["tokens"]) == (1, 3, 16)
