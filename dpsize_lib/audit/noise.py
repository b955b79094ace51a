"""Checks of the Gaussian noise that is added to clipped states: is there enough, and is it independent?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import chi2, t

from dpsize_lib.audit.checks import Check
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.models.gaussian import gaussian_epsilon
from dpsize_lib.mechanisms.protocols import AddsGaussianNoise

_DRAWS = 512
_BATCH = 16
_EXTREME_STATE = 1e6
_ALL_VALUES = "over all values"
_BETWEEN_TEXTS = "between texts"


@dataclass(frozen=True)
class _Noise:
    """What many draws show of a mechanism's noise."""

    variances: list[float]
    """The mean square of the noise in each batch."""
    shifts: dict[str, np.ndarray]
    """For each direction, how far two opposite inputs lie apart after the clip."""
    projections: dict[str, list[float]]
    """For each direction, the dot product of each draw with that shift."""


def _alternating_signs(size: int) -> np.ndarray:
    """Return 1, -1, 1, -1 and so on. An odd one out at the end would not cancel, so it is 0."""
    signs = np.where(np.arange(size) % 2, -1.0, 1.0)
    if size > 1 and size % 2 == 1:
        signs[-1] = 0.0
    return signs


def _directions(shape: tuple[int, int], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return corners of the clip's box, along which noise that is shared cancels."""
    positions, dimensions = shape
    return {
        "between positions": np.outer(_alternating_signs(positions), rng.choice([-1.0, 1.0], dimensions)),
        "between dimensions": np.outer(rng.choice([-1.0, 1.0], positions), _alternating_signs(dimensions)),
        _ALL_VALUES: np.ones(shape),
    }


def _release(mechanism: AddsGaussianNoise, states: np.ndarray, seed: int) -> np.ndarray:
    import torch

    return mechanism.release(torch.from_numpy(states), np.random.default_rng(seed)).cpu().numpy()


def _shift(mechanism: AddsGaussianNoise, direction: np.ndarray) -> np.ndarray:
    """Return how far two opposite inputs lie apart after the clip. With one seed, the noise cancels."""
    highest = _release(mechanism, _EXTREME_STATE * direction[None], seed=0)
    lowest = _release(mechanism, -_EXTREME_STATE * direction[None], seed=0)
    return (highest - lowest)[0]


def _project(draws: np.ndarray, shift: np.ndarray) -> list[float]:
    return (draws * shift).sum(axis=(1, 2)).tolist()


def _measure_noise(mechanism: AddsGaussianNoise, rng: np.random.Generator) -> _Noise:
    directions = _directions(mechanism.shape, rng)
    shifts = {name: _shift(mechanism, direction) for name, direction in directions.items()}
    variances = []
    projections: dict[str, list[float]] = {name: [] for name in [*shifts, _BETWEEN_TEXTS]}
    zeros = np.zeros((_BATCH, *mechanism.shape))
    for first_seed, second_seed in rng.integers(2**63, size=(_DRAWS // _BATCH, 2)):
        # The difference of two releases is noise alone, wherever the clip puts a zero.
        difference = _release(mechanism, zeros, first_seed) - _release(mechanism, zeros, second_seed)
        draws = difference / math.sqrt(2)
        variances.append((draws**2).mean())
        for name, shift in shifts.items():
            projections[name] += _project(draws, shift)
        unshared = draws[::2] - draws[1::2]  # what is left to someone who knows the text of the next row
        projections[_BETWEEN_TEXTS] += _project(unshared, shifts[_ALL_VALUES])
    shifts[_BETWEEN_TEXTS] = shifts[_ALL_VALUES]
    return _Noise(variances, shifts, projections)


def _check_scale(noise: _Noise, guarantee: Guarantee, risk: float) -> Check:
    """Return the epsilon that the measured sensitivity gives, with sigma at the upper end of its interval."""
    sensitivity = float(np.linalg.norm(noise.shifts[_ALL_VALUES]))
    batches = len(noise.variances)
    variance = np.mean(noise.variances)
    standard_error = np.std(noise.variances, ddof=1) / math.sqrt(batches)
    highest_sigma = math.sqrt(variance + t.isf(risk, batches - 1) * standard_error)
    return Check(
        "noise scale",
        "worst-case states",
        claimed=guarantee.epsilon,
        lower_bound=gaussian_epsilon(highest_sigma / sensitivity, guarantee.delta),
        trials=_DRAWS,
        evidence=f"L2 sensitivity {sensitivity:.6g}, sigma {math.sqrt(variance):.4g}",
    )


def _check_covariance(noise: _Noise, guarantee: Guarantee, risk: float) -> Check:
    """Return the epsilon that the noise gives in the direction in which it is weakest."""
    # The noise along each shift, at the upper end of its interval, as a multiple of the shift's length.
    scales = {}
    for name, projections in noise.projections.items():
        quantile = chi2.ppf(risk / len(noise.shifts), len(projections))
        highest_sigma = math.sqrt(np.square(projections).sum() / quantile)
        scales[name] = highest_sigma / np.square(noise.shifts[name]).sum()
    weakest = min(scales, key=lambda name: scales[name])

    weakest_variance = np.square(noise.projections[weakest]).mean() / np.square(noise.shifts[weakest]).sum()
    variance = np.mean(noise.variances)
    share = weakest_variance / variance if variance else weakest_variance
    return Check(
        "noise covariance",
        "worst-case states",
        claimed=guarantee.epsilon,
        lower_bound=gaussian_epsilon(scales[weakest], guarantee.delta),
        trials=_DRAWS,
        evidence=f"variance {weakest}: {share:.2f} of that of independent noise",
    )


def noise_checks(mechanism: Any, risk: float, rng: np.random.Generator) -> Iterator[Check]:
    """Yield the checks of the noise's scale and covariance. Each errs with a chance of at most `risk`."""
    guarantee = mechanism.guarantee()
    noise = _measure_noise(mechanism, rng)
    yield _check_scale(noise, guarantee, risk)
    yield _check_covariance(noise, guarantee, risk)
