"""How often a rewrite's own original comes first, and how often a guarantee allows that."""

import math

import numpy as np

_TIES_LISTED = 64


def rivals(scores: np.ndarray, own: int, places: np.ndarray, end: int) -> tuple[int, int, np.ndarray]:
    """Enough to tell the outcome in any pool that ends earlier. Each candidate has a place below `end`.

    Returns the first place with a better candidate; how many others tie before it; and their first places.
    """
    reaching = np.flatnonzero(scores >= scores[own])
    better = scores[reaching] > scores[own]
    beaten_at = int(places[reaching[better]].min(initial=end))
    tied = places[reaching[~better & (reaching != own)]]
    tied = tied[tied < beaten_at]
    first = np.partition(tied, _TIES_LISTED)[:_TIES_LISTED] if len(tied) > _TIES_LISTED else tied
    return beaten_at, len(tied), np.sort(first)


def credit(beaten_at: int, ties: int, first_ties: np.ndarray, own: int, pool: int) -> float:
    """The chance of coming first among the first `pool` candidates, with ties broken at random."""
    if beaten_at < pool:
        return 0.0
    count = float(np.searchsorted(first_ties, pool))
    if count == len(first_ties) < ties:  # the ties that are not listed are taken to be spread evenly
        start = first_ties[-1] + 1 + (own > first_ties[-1])
        count += (ties - count) * (pool - start) / (beaten_at - start)
    return 1 / (1 + count)


def ceiling(epsilon: float, delta: float, pool: int) -> float:
    """The most that any attacker links among equally likely originals, under this loss per document."""
    rest = (pool - 1) * math.exp(-epsilon)
    return (1 + rest * delta) / (1 + rest)


def exceeds(share: float, trials: int, limit: float, risk: float) -> bool:
    """Whether a mean of independent credits is too high for `limit` to be true, by Chernoff's bound."""
    from scipy.special import rel_entr

    divergence = rel_entr(share, limit) + rel_entr(1 - share, 1 - limit)
    return bool(share > limit and limit < 1 and trials * divergence > -math.log(risk))
