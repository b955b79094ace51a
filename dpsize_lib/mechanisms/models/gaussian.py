"""Analytic calibration of the Gaussian mechanism (Balle and Wang 2018), valid for every epsilon."""

import math

_BISECTIONS = 80


def _log_delta(epsilon: float, scale: float) -> float:
    """Return the log of delta at this epsilon, for noise of `scale` times the sensitivity.

    Delta is the difference of two tails. They are kept in logs, since exp(1000) overflows.
    """
    from scipy.special import log_ndtr  # here, since planning imports this module

    log_near_tail = log_ndtr(0.5 / scale - epsilon * scale)
    log_far_tail = epsilon + log_ndtr(-0.5 / scale - epsilon * scale)
    if log_far_tail < log_near_tail:
        return log_near_tail + math.log(-math.expm1(log_far_tail - log_near_tail))
    return -math.inf


def analytic_sigma(epsilon: float, delta: float, sensitivity: float) -> float:
    """Return the smallest standard deviation that gives (epsilon, delta)-DP at this L2 sensitivity."""
    target = math.log(delta)
    high = 1.0
    while _log_delta(epsilon, high) > target:
        high *= 2
    low = 1.0
    while _log_delta(epsilon, low) <= target:
        low /= 2
    # This bisects, and calls no general root finder, so that the result is known to lie on the safe side.
    while high - low > 1e-13 * high:
        middle = (low + high) / 2
        if _log_delta(epsilon, middle) > target:
            low = middle
        else:
            high = middle
    return high * (1 + 1e-10) * sensitivity  # the margin covers rounding in _log_delta


def gaussian_epsilon(scale: float, delta: float) -> float:
    """Return the epsilon at `delta` of noise that is `scale` times the sensitivity, rounded down."""
    # A smaller scale means an epsilon beyond 5e11, where what is left of the noise is rounding.
    if scale < 1e-6 or delta == 0:
        return math.inf
    target = math.log(delta)
    low = 0.0
    high = 1.0
    while _log_delta(high, scale) > target:
        high *= 2
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if _log_delta(middle, scale) > target:
            low = middle
        else:
            high = middle
    return low
