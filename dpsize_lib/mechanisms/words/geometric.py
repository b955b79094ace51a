"""Two-sided geometric noise, sampled exactly."""

import math

import numpy as np

_UNIFORM_VALUES = 2**53
"""numpy's uniform numbers lie on a grid of so many values."""


def step_probability(epsilon: float) -> float:
    """Return exp(-epsilon), rounded up to the grid on which numpy draws uniform numbers.

    For q on the grid, `uniform < q` has probability q exactly. Rounding up can only add noise.
    """
    rounded_up = math.floor(math.exp(-epsilon) * _UNIFORM_VALUES) + 2
    return min(rounded_up, _UNIFORM_VALUES) / _UNIFORM_VALUES


def two_sided_geometric(epsilon: float, count: int, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` integers with P(k) proportional to exp(-epsilon |k|), clamped to [-limit, limit]."""
    step_chance = step_probability(epsilon)
    noise = np.zeros(count, dtype=np.int64)
    pending = np.arange(count)
    while pending.size:
        magnitudes = _count_steps(step_chance, pending.size, limit, rng)
        is_negative = rng.random(pending.size) < 0.5
        noise[pending] = np.where(is_negative, -magnitudes, magnitudes)
        # Zero can be reached with either sign; drawing "minus zero" again gives it its proper weight.
        pending = pending[is_negative & (magnitudes == 0)]
    return noise


def _count_steps(step_chance: float, count: int, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Return the lengths of `count` walks, each of which flips a coin for every step, up to `limit` steps.

    Inverting the distribution function would be quicker, but it cuts the tail off where floats end, and a
    distribution with a cut tail has no finite epsilon.
    """
    steps = np.zeros(count, dtype=np.int64)
    walking = np.arange(count)
    for _ in range(limit):
        walking = walking[rng.random(walking.size) < step_chance]
        if not walking.size:
            break
        steps[walking] += 1
    return steps


def log_move_chances(epsilon: float, starts: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """Return the log of the chance that the noise takes each start to its end, in a list of this length.

    With q the step probability, a move of k steps has the chance q**k * (1 - q) / (1 + q). The first and last
    positions also collect every move beyond them, which cancels the factor 1 - q. The result is a log because
    the tails underflow.
    """
    step_chance = step_probability(epsilon)
    log_stop_chance = math.log1p(-step_chance) if step_chance < 1 else -math.inf
    ends_inside = (ends > 0) & (ends < length - 1)
    log_stopping = np.where(ends_inside, log_stop_chance, 0.0)
    return np.abs(ends - starts) * math.log(step_chance) - math.log1p(step_chance) + log_stopping
