"""Checks that look inside a mechanism, for the large epsilons that no number of trials can reach.

Each runs on any mechanism that has the ability it needs, and measures what that really does.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.stats import chi2, t

from dpsize_lib.audit.checks import Check, Pair, claimed_epsilon
from dpsize_lib.mechanisms.models.gaussian import gaussian_epsilon
from dpsize_lib.mechanisms.protocols import (
    AddsGaussianNoise,
    HasFixedOutputs,
    ListsOutputs,
    SamplesTokens,
    SpendsBudget,
    offers,
)

_DRAWS, _BATCH = 512, 16
_EXTREME = 1e6
_PATHS = 16


def exact_checks(
    mechanism: Any, pairs: Sequence[Pair], risk: float, rng: np.random.Generator
) -> Iterator[Check]:
    if offers(mechanism, ListsOutputs):
        yield from _word_ratios(mechanism, pairs)
    if offers(mechanism, SamplesTokens):
        yield _token_ratio(mechanism, rng)
    if offers(mechanism, SpendsBudget):
        yield from (_path_ratio(mechanism, pair, number, rng) for number, pair in enumerate(pairs, start=1))
    if offers(mechanism, HasFixedOutputs):
        yield _public_outputs(mechanism, pairs, rng)
    if offers(mechanism, AddsGaussianNoise):
        yield from _gaussian(mechanism, risk, rng)


def _largest_gap(first: np.ndarray, second: np.ndarray) -> float:
    """Between two rows of log-probabilities; infinite if an output is possible in one only."""
    possible = np.isfinite(first) | np.isfinite(second)
    return float(np.abs(first[possible] - second[possible]).max())


def _word_ratios(mechanism: Any, pairs: Sequence[Pair]) -> Iterator[Check]:
    for number, pair in enumerate(pairs, start=1):
        first, second = map(mechanism.log_probabilities, pair)
        if first is not None and second is not None:
            claim, evidence = claimed_epsilon(mechanism, pair), f"all {len(first):,} outputs"
            yield Check("log-ratio", f"pair {number}", claim, _largest_gap(first, second), evidence=evidence)


def _token_ratio(mechanism: Any, rng: np.random.Generator) -> Check:
    """The guarantee must hold whatever the model says, so the logits are the most unlike there are."""
    import torch

    size = mechanism.vocabulary_size
    alone = np.where(np.arange(size) == 0, _EXTREME, -_EXTREME)
    spread = rng.normal(size=(6, size)) * np.array([1, 1, 5, 5, 50, 50])[:, None]
    tickets = mechanism.sampler.tickets(torch.tensor(np.vstack([alone, -alone, spread])).float()).numpy()
    with np.errstate(divide="ignore"):
        logs = np.log(tickets) - np.log(tickets.sum(axis=1, keepdims=True))
    gap = _largest_gap(logs.max(axis=0), logs.min(axis=0))
    evidence = f"all {size:,} tokens under {len(logs)} sets of logits"
    return Check("log-ratio", "worst-case logits", mechanism.guarantee().epsilon, gap, evidence=evidence)


def _path_ratio(mechanism: Any, pair: Pair, number: int, rng: np.random.Generator) -> Check:
    """Whole outputs, with one text's logits all for each token and the other's all against it."""
    import torch

    def follow(text: str, side: float, paths: list[list[int]] | None) -> tuple[list[list[int]], np.ndarray]:
        logs, ahead = np.zeros(_PATHS), [iter(path) for path in paths or ()]

        def pick(logits: Any, limits: Any, rows: list[int]) -> Any:
            if paths:
                tokens = torch.tensor([next(ahead[row], 0) for row in rows], device=logits.device)
            else:  # early rows mostly follow the paraphraser, and late ones draw dear tokens at random
                anything = torch.tensor(rng.integers(logits.shape[1], size=len(rows)), device=logits.device)
                dear = torch.tensor(rng.random(len(rows)) < np.array(rows) / _PATHS, device=logits.device)
                tokens = torch.where(dear, anything, logits.argmax(dim=1))
            extreme = torch.zeros_like(logits).scatter_(1, tokens[:, None], side * 1e4)
            tickets = limits.tickets(extreme, mechanism.temperature).double()
            chances = tickets.gather(1, tokens[:, None])[:, 0] / tickets.sum(dim=1)
            logs[rows] += chances.masked_fill(limits.spent, 1.0).log().cpu().numpy()
            return tokens

        return mechanism.write_metered([text] * _PATHS, pick), logs

    gaps = []
    for first, second in (pair, pair[::-1]):
        paths, high = follow(first, 1, None)
        again, low = follow(second, -1, paths)
        gaps.append(float((high - low).max()) if again == paths else math.inf)  # it stopped elsewhere
    evidence = f"{2 * _PATHS} whole outputs under opposite logits"
    return Check(
        "log-ratio", f"pair {number}", claimed_epsilon(mechanism, pair), max(gaps), evidence=evidence
    )


def _public_outputs(mechanism: Any, pairs: Sequence[Pair], rng: np.random.Generator) -> Check:
    """An answer that was not on the list beforehand has no chance under another text."""
    public = set(mechanism.public_outputs())
    answers = [mechanism.rewrite([text] * _DRAWS, rng) for pair in pairs for text in pair]
    strays = {*mechanism.public_outputs(), *chain(*answers)} - public
    return Check(
        "public outputs",
        "all pairs",
        mechanism.guarantee().epsilon_per_document,
        math.inf if strays else 0.0,
        trials=_DRAWS,
        evidence="the pool changes with the text" if strays else "all answers are from the pool",
    )


def _directions(shape: tuple[int, int], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Corners of the clip's box, along which noise that is shared cancels."""
    rows, columns = (np.where(np.arange(size) % 2, -1.0, 1.0) for size in shape)
    for signs in (rows, columns):
        signs[-1] *= len(signs) % 2 == 0 or len(signs) == 1  # an odd one out would not cancel
    return {
        "between positions": np.outer(rows, rng.choice([-1.0, 1.0], shape[1])),
        "between dimensions": np.outer(rng.choice([-1.0, 1.0], shape[0]), columns),
        "over all values": np.ones(shape),
    }


def _gaussian(mechanism: Any, risk: float, rng: np.random.Generator) -> Iterator[Check]:
    import torch

    def release(states: np.ndarray, seed: int) -> np.ndarray:
        return mechanism.release(torch.from_numpy(states), np.random.default_rng(seed)).cpu().numpy()

    def shift(direction: np.ndarray) -> np.ndarray:
        """How far two opposite inputs lie apart after the clip. With one seed, the noise cancels."""
        return (release(_EXTREME * direction[None], 0) - release(-_EXTREME * direction[None], 0))[0]

    guarantee, shape = mechanism.guarantee(), mechanism.shape
    shifts = {name: shift(direction) for name, direction in _directions(shape, rng).items()}
    sensitivity = float(np.linalg.norm(shifts["over all values"]))

    squares, projections = [], {name: list[float]() for name in [*shifts, "between texts"]}
    zeros = np.zeros((_BATCH, *shape))
    for seeds in rng.integers(2**63, size=(_DRAWS // _BATCH, 2)):
        # The difference of two releases is noise alone, wherever the clip puts a zero.
        noise = (release(zeros, seeds[0]) - release(zeros, seeds[1])) / math.sqrt(2)
        squares.append((noise**2).mean())
        for name, along in shifts.items():
            projections[name] += (noise * along).sum(axis=(1, 2)).tolist()
        apart = noise[::2] - noise[1::2]  # what is left to someone who knows the text of the next row
        projections["between texts"] += (apart * shifts["over all values"]).sum(axis=(1, 2)).tolist()
    shifts["between texts"] = shifts["over all values"]

    error = np.std(squares, ddof=1) / math.sqrt(len(squares))
    sigma = math.sqrt(np.mean(squares) + t.isf(risk, len(squares) - 1) * error)
    yield Check(
        "noise scale",
        "worst-case states",
        guarantee.epsilon,
        gaussian_epsilon(sigma / sensitivity, guarantee.delta),
        trials=_DRAWS,
        evidence=f"L2 sensitivity {sensitivity:.6g}, sigma {math.sqrt(np.mean(squares)):.4g}",
    )

    # The noise along each shift, at the upper end of its interval, as a multiple of the shift's length.
    scales = {
        name: math.sqrt(np.square(values).sum() / chi2.ppf(risk / len(shifts), len(values)))
        / np.square(shifts[name]).sum()
        for name, values in projections.items()
    }
    weakest = min(scales, key=scales.__getitem__)
    share = (
        np.square(projections[weakest]).mean() / np.square(shifts[weakest]).sum() / (np.mean(squares) or 1)
    )
    yield Check(
        "noise covariance",
        "worst-case states",
        guarantee.epsilon,
        gaussian_epsilon(scales[weakest], guarantee.delta),
        trials=_DRAWS,
        evidence=f"variance {weakest}: {share:.2f} of that of independent noise",
    )
