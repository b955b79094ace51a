"""Drawing from integer weights, for which a bound on a ratio of probabilities holds exactly."""

import math
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np


def exp_below(exponent: float) -> Fraction:
    """Return a fraction that is at most exp(exponent), and within 1e-25 of it in proportion.

    The exponent must not be negative.
    """
    context = Context(prec=28)
    nearest = context.exp(Decimal(exponent))
    just_below = context.next_minus(nearest)
    return max(Fraction(1), Fraction(just_below))


def raised(weight: int, epsilon: float, most: int) -> int:
    """Return the largest whole number, up to `most`, that is no more than exp(epsilon) times `weight`."""
    exponent = min(epsilon, math.log(most) + 1)  # any larger one gives `most` too, and could overflow
    return min(most, math.floor(weight * exp_below(exponent)))


def share_of(epsilon: float, count: int) -> float:
    """Return `epsilon / count`, rounded down so that `count` shares never add up to more than `epsilon`."""
    share = epsilon / count
    if count * Fraction(share) > epsilon:
        return math.nextafter(share, 0)
    return share


def uniform_below(total: int, rng: np.random.Generator) -> int:
    """Draw an exactly uniform integer from 0 to below `total`, by Lemire's method on 128 bits.

    `rng.integers` is exact too, but at totals near 2**63 it often draws again, and whether it does hangs on
    the total's last bits. Rounding that differs between batches or machines would then change most texts.
    """
    while True:
        random_bits = int.from_bytes(rng.bytes(16))
        drawn, remainder = divmod(random_bits * total, 2**128)
        if remainder >= 2**128 % total:
            return drawn
