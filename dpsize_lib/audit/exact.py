"""Checks that look inside a mechanism, for the large epsilons that no number of trials can reach.

Each runs on any mechanism that has the ability it needs, and measures what that really does. A check takes
its mechanism as `Any`, since no one type says that it is a `Mechanism` and also has the ability.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dpsize_lib.audit.checks import Check, Pair, claimed_epsilon
from dpsize_lib.audit.noise import noise_checks
from dpsize_lib.audit.whole_outputs import check_whole_outputs
from dpsize_lib.mechanisms.protocols import (
    AddsGaussianNoise,
    HasFixedOutputs,
    ListsOutputs,
    SamplesTokens,
    SpendsBudget,
    offers,
)

_DRAWS = 512
_EXTREME_LOGIT = 1e6
_LOGIT_SCALES = np.array([1, 1, 5, 5, 50, 50])


def exact_checks(
    mechanism: Any, pairs: Sequence[Pair], risk: float, rng: np.random.Generator
) -> Iterator[Check]:
    """Yield the outcome of each check that the mechanism has the ability for."""
    if offers(mechanism, ListsOutputs):
        yield from _check_listed_outputs(mechanism, pairs)
    if offers(mechanism, SamplesTokens):
        yield _check_token_sampler(mechanism, rng)
    if offers(mechanism, SpendsBudget):
        for number, pair in enumerate(pairs, start=1):
            yield check_whole_outputs(mechanism, pair, f"pair {number}", rng)
    if offers(mechanism, HasFixedOutputs):
        yield _check_public_outputs(mechanism, pairs, rng)
    if offers(mechanism, AddsGaussianNoise):
        yield from noise_checks(mechanism, risk, rng)


def _largest_gap(first: np.ndarray, second: np.ndarray) -> float:
    """Return the largest difference of two rows of log-probabilities.

    It is infinite if an output is possible in one of them only.
    """
    possible = np.isfinite(first) | np.isfinite(second)
    return float(np.abs(first[possible] - second[possible]).max())


def _check_listed_outputs(mechanism: Any, pairs: Sequence[Pair]) -> Iterator[Check]:
    """Yield the exact loss between the texts of each pair whose outputs are few enough to be listed."""
    for number, pair in enumerate(pairs, start=1):
        first, second = map(mechanism.log_probabilities, pair)
        if first is None or second is None:
            continue
        yield Check(
            "log-ratio",
            f"pair {number}",
            claimed=claimed_epsilon(mechanism, pair),
            lower_bound=_largest_gap(first, second),
            evidence=f"all {len(first):,} outputs",
        )


def _check_token_sampler(mechanism: Any, rng: np.random.Generator) -> Check:
    """Return the exact loss of drawing one token.

    The guarantee must hold whatever the model says, so the logits are the most unlike there are.
    """
    import torch

    size = mechanism.vocabulary_size
    only_first_token = np.where(np.arange(size) == 0, _EXTREME_LOGIT, -_EXTREME_LOGIT)
    random_logits = rng.normal(size=(len(_LOGIT_SCALES), size)) * _LOGIT_SCALES[:, None]
    logits = np.vstack([only_first_token, -only_first_token, random_logits])
    tickets = mechanism.sampler.tickets(torch.tensor(logits).float()).numpy()
    with np.errstate(divide="ignore"):
        log_chances = np.log(tickets) - np.log(tickets.sum(axis=1, keepdims=True))
    return Check(
        "log-ratio",
        "worst-case logits",
        claimed=mechanism.guarantee().epsilon,
        lower_bound=_largest_gap(log_chances.max(axis=0), log_chances.min(axis=0)),
        evidence=f"all {size:,} tokens under {len(logits)} sets of logits",
    )


def _check_public_outputs(mechanism: Any, pairs: Sequence[Pair], rng: np.random.Generator) -> Check:
    """Check that the mechanism only ever answers from the pool that it listed before it saw a text.

    An answer that was not on that list has no chance under another text, so its loss is infinite.
    """
    listed_before = set(mechanism.public_outputs())
    outputs = set()
    for pair in pairs:
        for text in pair:
            outputs.update(mechanism.rewrite([text] * _DRAWS, rng))
    outputs.update(mechanism.public_outputs())
    if outputs <= listed_before:
        lower_bound = 0.0
        evidence = "all answers are from the pool"
    else:
        lower_bound = math.inf
        evidence = "the pool changes with the text"
    claimed = mechanism.guarantee().epsilon_per_document
    return Check("public outputs", "all pairs", claimed, lower_bound, trials=_DRAWS, evidence=evidence)
