"""Drawing from integer weights, for which a bound on a ratio of probabilities holds exactly."""

import math
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np


def exp_below(exponent: float) -> Fraction:
    """At most exp(exponent), and within 1e-25 of it in proportion. The exponent is not negative."""
    context = Context(prec=28)
    return max(Fraction(1), Fraction(context.next_minus(context.exp(Decimal(exponent)))))


def raised(weight: int, epsilon: float, most: int) -> int:
    """The largest whole number, up to `most`, that is no more than exp(epsilon) times `weight`."""
    return min(most, math.floor(weight * exp_below(min(epsilon, math.log(most) + 1))))


def share_of(epsilon: float, count: int) -> float:
    """Rounded down, so that so many shares never add up to more."""
    share = epsilon / count
    return math.nextafter(share, 0) if count * Fraction(share) > epsilon else share


def uniform_below(total: int, rng: np.random.Generator) -> int:
    """An exactly uniform integer, by Lemire's method on 128 bits.

    `rng.integers` is exact too, but at totals near 2**63 it often draws again, and whether it does hangs on
    the total's last bits. Rounding that differs between batches or machines would then change most texts.
    """
    while True:
        drawn, rest = divmod(int.from_bytes(rng.bytes(16)) * total, 2**128)
        if rest >= 2**128 % total:
            return drawn
