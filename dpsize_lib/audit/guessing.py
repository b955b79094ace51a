"""A bound on epsilon from guesses of who was included by a coin flip (Steinke, Nasr and Jagielski 2023).

Under (epsilon, delta)-DP, right guesses are no likelier than heads of a coin with the odds exp(epsilon), give
or take twice delta for each person.
"""

import math

import numpy as np
from scipy.optimize import bisect
from scipy.special import expit, logit
from scipy.stats import binom

from dpsize_lib.audit.checks import Check
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.metrics.binomial import clopper_pearson

_GUESSED_SHARES = (0.02, 0.1, 0.5)
"""The attacker guesses "in" for such a share with the highest scores, and "out" for as many of the lowest."""
_POWER = 0.8


def guessing_bound(right: float, guesses: int, risk: float) -> float:
    """Return a lower bound on epsilon that is too high with a chance of at most `risk`."""
    if risk <= 0:
        return 0.0
    return max(0.0, float(logit(clopper_pearson(np.array(right), guesses, risk).low)))


def _detectable_epsilon(claimed: float, guesses: int, risk: float) -> float:
    """Return the smallest epsilon of randomised response that so many guesses flag with a chance `_POWER`."""

    def excess(epsilon: float) -> float:
        return guessing_bound(binom.ppf(1 - _POWER, guesses, expit(epsilon)), guesses, risk) - claimed

    if math.isinf(claimed) or excess(claimed + 20) <= 0:
        return math.inf
    return bisect(excess, claimed, claimed + 20, xtol=1e-3) + 1e-3


def guessing_check(
    subject: str, scores: np.ndarray, is_included: np.ndarray, guarantee: Guarantee, risk: float
) -> Check:
    """Guess by the scores, which are high for those who seem included, and return the best bound."""
    risk = risk / len(_GUESSED_SHARES) - 2 * len(scores) * guarantee.delta
    lowest_first = is_included[np.argsort(scores, kind="stable")]
    attempts = []
    for share in _GUESSED_SHARES:
        count = max(1, int(share * len(scores)))
        right = int(lowest_first[-count:].sum() + (~lowest_first[:count]).sum())
        attempts.append((guessing_bound(right, 2 * count, risk), right, 2 * count))
    bound, right, guesses = max(attempts)
    return Check(
        "planted people",
        subject,
        guarantee.epsilon,
        lower_bound=bound,
        reachable=guessing_bound(len(scores), len(scores), risk),
        trials=len(scores),
        evidence=f"{right:,} of {guesses:,} guesses right",
        detectable=_detectable_epsilon(guarantee.epsilon, len(scores), risk),
    )
