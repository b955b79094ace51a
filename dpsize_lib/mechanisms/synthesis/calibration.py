"""How much noise a budget needs, and the noise itself. docs/guarantees.md has the proof.

All statistics are integers, in units of which one person contributes a Euclidean norm of at most `GRID`.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from dpsize_lib.mechanisms.randomness.noise import is_secret

GRID = 2**20
MOST_LABELS = 32
"""Only so many of one person's labels count towards releasing a label."""
_BISECTIONS = 40


def _opendp_gaussian(scale: float) -> Any:
    """Return OpenDP's discrete Gaussian mechanism on vectors of integers."""
    from opendp.domains import atom_domain, vector_domain
    from opendp.measurements import make_gaussian
    from opendp.metrics import l2_distance
    from opendp.mod import enable_features

    enable_features("contrib")
    return make_gaussian(vector_domain(atom_domain(T="i64")), l2_distance(T=float), scale)


def _delta_at(epsilon: float, sigma: float) -> float:
    """Return the delta at this epsilon of noise that is `sigma` times the sensitivity, by OpenDP."""
    from opendp.combinators import make_zCDP_to_approxDP

    return make_zCDP_to_approxDP(_opendp_gaussian(sigma)).map(1.0).delta(epsilon)


@cache
def calibrated_sigma(epsilon: float, delta: float) -> float:
    """Return the noise for one statistic that gets the whole budget, as a multiple of the sensitivity.

    The search begins at a sigma that suffices by a looser bound (Bun and Steinke 2016), and stays on the
    safe side. OpenDP's own search overflows at a large epsilon.
    """
    log_inverse_delta = -math.log(delta)
    enough = (math.sqrt(log_inverse_delta + epsilon) + math.sqrt(log_inverse_delta)) / (
        math.sqrt(2) * epsilon
    )
    too_little = 0.75 * enough
    for _ in range(_BISECTIONS):
        middle = (too_little + enough) / 2
        if _delta_at(epsilon, middle) <= delta:
            enough = middle
        else:
            too_little = middle
    return enough * (1 + 1e-9)  # The margin covers rounding when the budget is divided into shares.


def label_threshold(sigma: float, delta: float) -> float:
    """Return a count that none of the labels which only one person has will pass, but with a chance `delta`.

    Such a label has a true count of at most 1. Noise exceeds t with a chance of at most
    exp(-t^2 / (2 sigma^2)) (Canonne, Kamath and Steinke 2020).
    """
    return 1 + 1 / GRID + sigma * math.sqrt(2 * math.log(MOST_LABELS / delta))


def with_noise(sums: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Add noise to integer sums, and return them in units of one person.

    A release's noise is drawn exactly, by OpenDP. That takes no seed, so a study rounds normal noise instead.
    """
    if sigma == 0 or sums.size == 0:
        noisy = sums
    elif is_secret(rng):
        noisy = np.reshape(_opendp_gaussian(sigma * GRID)(sums.ravel().tolist()), sums.shape)
    else:
        noisy = sums + np.rint(rng.normal(scale=sigma * GRID, size=sums.shape))
    return noisy / GRID
