"""A bound on epsilon from guesses of who was included by a coin flip (Steinke, Nasr and Jagielski 2023).

Under (epsilon, delta)-DP, right guesses are no likelier than heads of a coin with the odds exp(epsilon),
apart from a small allowance for delta.
"""

import math

import numpy as np
from scipy.optimize import bisect
from scipy.special import expit
from scipy.stats import binom

from dpsize_lib.audit.checks import Check
from dpsize_lib.mechanisms.guarantee import Guarantee

_GUESSED_SHARES = (0.02, 0.1, 0.5)
"""The attacker guesses "in" for such a share with the highest scores, and "out" for as many of the lowest."""
_POWER = 0.8
_MOST_EPSILON = 30.0
_TOLERANCE = 1e-3


def _p_value(epsilon: float, right: int, guesses: int, total_delta: float) -> float:
    """Return the most chance of so many right guesses. `total_delta` is delta times the persons."""
    tails = binom.sf(np.arange(right - 1, -2, -1), guesses, expit(epsilon))
    slopes = (tails[1:] - tails[0]) / np.arange(1, len(tails))
    return float(tails[0] + 2 * total_delta * slopes.max(initial=0))


def guessing_bound(right: int, guesses: int, total_delta: float, risk: float) -> float:
    """Return a lower bound on epsilon that is too high with a chance of at most `risk`."""

    def surplus(epsilon: float) -> float:
        return _p_value(epsilon, right, guesses, total_delta) - risk

    if surplus(0) >= 0:
        return 0.0
    return max(0.0, bisect(surplus, 0, _MOST_EPSILON, xtol=_TOLERANCE) - _TOLERANCE)


def _detectable_epsilon(claimed: float, guesses: int, total_delta: float, risk: float) -> float:
    """Return the smallest epsilon of randomised response that so many guesses flag with a chance `_POWER`."""

    def surplus(epsilon: float) -> float:
        right = int(binom.ppf(1 - _POWER, guesses, expit(epsilon)))
        return risk - _p_value(claimed, right, guesses, total_delta)

    if claimed >= _MOST_EPSILON or surplus(_MOST_EPSILON) <= 0:
        return math.inf
    return bisect(surplus, claimed, _MOST_EPSILON, xtol=_TOLERANCE) + _TOLERANCE


def guessing_check(
    subject: str, scores: np.ndarray, is_included: np.ndarray, guarantee: Guarantee, risk: float
) -> Check:
    """Guess by the scores, which are high for those who seem included, and return the best bound."""
    risk /= len(_GUESSED_SHARES)
    persons = len(scores)
    total_delta = persons * guarantee.delta
    lowest_first = is_included[np.argsort(scores, kind="stable")]
    attempts = []
    for share in _GUESSED_SHARES:
        count = max(1, int(share * persons))
        right = int(lowest_first[-count:].sum() + (~lowest_first[:count]).sum())
        attempts.append((guessing_bound(right, 2 * count, total_delta, risk), right, 2 * count))
    bound, right, guesses = max(attempts)
    return Check(
        "planted people",
        subject,
        guarantee.epsilon,
        lower_bound=bound,
        reachable=guessing_bound(persons, persons, total_delta, risk),
        trials=persons,
        evidence=f"{right:,} of {guesses:,} guesses right",
        detectable=_detectable_epsilon(guarantee.epsilon, persons, total_delta, risk),
    )
