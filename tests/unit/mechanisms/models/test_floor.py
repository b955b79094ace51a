"""Sampling within a floor and a ceiling for each token."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import torch
from checks import follows
from scipy.special import softmax

from dpsize_lib import Rewriter
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.generation.bounded import FloorSampler, spread
from dpsize_lib.mechanisms.randomness.lottery import exp_below

LOGITS = np.array([9.0, 8.5, 7.0, 1.0, 0.0, -1.0, -6.0, -200.0])


def test_tokens_follow_the_mixture():
    logits = torch.tensor(LOGITS).repeat(40_000, 1)
    tokens = FloorSampler(3, 2).sample(logits, [np.random.default_rng(0)] * 40_000)
    share = 8 / (8 + math.expm1(3))
    assert follows(np.bincount(tokens), (1 - share) * softmax(LOGITS / 2) + share / 8)
    assert not follows(np.bincount(tokens), (1 - share) * softmax(LOGITS / 2) + share / 7)


@pytest.mark.parametrize("size", [2, 32_128, 262_144])
@pytest.mark.parametrize("epsilon", [1e-9, 0.5, 13, 30, 1e6])
def test_the_worst_pair_costs_the_budget_and_no_more(size, epsilon):
    logits = torch.full((3, size), -1e4)
    logits[0, 0] = 1e4
    logits[1, 1:] = 1e4
    tickets = FloorSampler(epsilon, 0.3).tickets(logits)
    assert len(set(tickets.sum(dim=1).tolist())) == 1
    with mpmath.workdps(50):
        loss = mpmath.log(mpmath.mpf(int(tickets.max())) / int(tickets.min()))
    assert min(epsilon, 36) - 1e-6 < loss <= epsilon


def test_spare_tickets_are_all_given_and_fit_their_room():
    generator = torch.Generator().manual_seed(0)
    for most_room in (2, 1000, 2**40):
        logits = 20 * torch.randn(50, 300, generator=generator)
        room = torch.randint(most_room, logits.shape, generator=generator)
        spare = (room.sum(dim=1, keepdim=True) * torch.linspace(0, 1, 50).double()[:, None]).long()
        tickets = spread(logits, 0.5, spare, room)
        assert tickets.sum(dim=1).tolist() == spare[:, 0].tolist()
        assert ((tickets >= 0) & (tickets <= room)).all()


def test_the_exponential_is_rounded_down():
    with mpmath.workdps(80):
        for exponent in [1e-40, 1.0, 5000.0, *np.random.default_rng(0).uniform(0, 300, 100)]:
            ratio = exp_below(exponent) / Fraction(str(mpmath.exp(exponent)))
            assert 1 - Fraction(1, 10**25) < ratio <= 1


def test_the_temperature_changes_no_guarantee():
    for settings in ({}, {"temperatures": [9]}):
        guarantee = Rewriter("dp_prompt", 13, sampling="floor", max_new_tokens=48, **settings).guarantee
        assert (guarantee.epsilon, guarantee.epsilon_per_document) == (13, 624)
    with pytest.raises(DpsizeError, match="do not apply to floor"):
        Rewriter("dp_prompt", 13, sampling="floor", top_k=5)


@pytest.mark.parametrize("temperature", [1e-46, 1e46])
def test_no_temperature_breaks_the_floor(temperature):
    tickets = FloorSampler(1, temperature).tickets(torch.arange(201.0)[None])
    assert 0 < int(tickets.max()) / int(tickets.min()) <= math.e


def test_a_vocabulary_that_would_overflow_is_refused():
    with pytest.raises(DpsizeError, match="600,000 tokens"):
        FloorSampler(1, 1).tickets(torch.zeros(1, 600_000))
