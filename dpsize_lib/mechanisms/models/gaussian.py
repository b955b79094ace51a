"""Analytic calibration of the Gaussian mechanism (Balle and Wang 2018), valid for every epsilon."""

import math


def _log_delta(epsilon: float, scale: float) -> float:
    """log delta for noise of `scale` times the sensitivity. In logs, since exp(1000) overflows."""
    from scipy.special import log_ndtr  # here, since planning imports this module

    first = log_ndtr(0.5 / scale - epsilon * scale)
    second = epsilon + log_ndtr(-0.5 / scale - epsilon * scale)
    return first + math.log(-math.expm1(second - first)) if second < first else -math.inf


def analytic_sigma(epsilon: float, delta: float, sensitivity: float) -> float:
    """The smallest standard deviation that gives (epsilon, delta)-DP at this L2 sensitivity."""
    target = math.log(delta)
    low = high = 1.0
    while _log_delta(epsilon, high) > target:
        high *= 2
    while _log_delta(epsilon, low) <= target:
        low /= 2
    # Bisection, not a general root finder, so that the result is known to lie on the safe side.
    while high - low > 1e-13 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if _log_delta(epsilon, middle) > target else (low, middle)
    return high * (1 + 1e-10) * sensitivity  # the margin covers rounding in _log_delta


def gaussian_epsilon(scale: float, delta: float) -> float:
    """The epsilon at `delta` of noise that is `scale` times the sensitivity, rounded down."""
    if scale < 1e-6 or delta == 0:  # beyond 5e11, where what is left of the noise is rounding
        return math.inf
    low, high, target = 0.0, 1.0, math.log(delta)
    while _log_delta(high, scale) > target:
        high *= 2
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if _log_delta(middle, scale) > target else (low, middle)
    return low
