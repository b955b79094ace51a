"""Two-sided geometric noise, sampled exactly."""

import math

import numpy as np

_GRID = 2**53


def step_probability(epsilon: float) -> float:
    """exp(-epsilon), rounded up to the grid on which numpy draws uniform numbers.

    On the grid, `uniform < q` has probability q exactly. Rounding up can only add noise.
    """
    return min(math.floor(math.exp(-epsilon) * _GRID) + 2, _GRID) / _GRID


def two_sided_geometric(epsilon: float, count: int, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Integers with P(k) proportional to exp(-epsilon |k|), clamped to [-limit, limit].

    The magnitude counts successful coin flips. Inverting the distribution function would be quicker,
    but it cuts the tail off where floats end, and a distribution with a cut tail has no finite epsilon.
    """
    q = step_probability(epsilon)
    noise = np.zeros(count, dtype=np.int64)
    pending = np.arange(count)
    while pending.size:
        magnitude = np.zeros(pending.size, dtype=np.int64)
        walking = np.arange(pending.size)
        for _ in range(limit):
            walking = walking[rng.random(walking.size) < q]
            if not walking.size:
                break
            magnitude[walking] += 1
        negative = rng.random(pending.size) < 0.5
        noise[pending] = np.where(negative, -magnitude, magnitude)
        # Zero can be reached with either sign; drawing "minus zero" again gives it its proper weight.
        pending = pending[negative & (magnitude == 0)]
    return noise


def clamped_log_probabilities(epsilon: float, start: int, length: int) -> np.ndarray:
    """Where `start` plus that noise lands, in a list whose ends stop it. In logs, as the tails underflow."""
    return log_moves(epsilon, np.array(start), np.arange(length), length)


def log_moves(epsilon: float, starts: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """The log of the chance of each move in such a list."""
    q = step_probability(epsilon)
    inside = np.where((ends > 0) & (ends < length - 1), math.log1p(-q) if q < 1 else -math.inf, 0.0)
    return np.abs(ends - starts) * math.log(q) - math.log1p(q) + inside
