"""How often a rewrite's own original comes first, and how often a guarantee allows that.

Each candidate original has a place, and the pool of a smaller size is the candidates in the first places.
"""

import math
from typing import NamedTuple

import numpy as np

_TIES_LISTED = 64


class Rivals(NamedTuple):
    """The candidates that reach the score of a rewrite's original. They tell the outcome in any pool."""

    beaten_at: int
    """The first place with a better candidate, or the end of the largest pool if there is none."""
    ties: int
    """How many other candidates tie before that place."""
    first_ties: np.ndarray
    """The first places of those, in order."""


def rivals(scores: np.ndarray, answer: int, places: np.ndarray, end: int) -> Rivals:
    """Return the rivals of the candidate `answer`, given each candidate's score and its place below `end`."""
    reaching = np.flatnonzero(scores >= scores[answer])
    is_better = scores[reaching] > scores[answer]
    beaten_at = int(places[reaching[is_better]].min(initial=end))
    tied_places = places[reaching[~is_better & (reaching != answer)]]
    tied_places = tied_places[tied_places < beaten_at]
    first_ties = tied_places
    if len(tied_places) > _TIES_LISTED:
        first_ties = np.partition(tied_places, _TIES_LISTED)[:_TIES_LISTED]
    return Rivals(beaten_at, len(tied_places), np.sort(first_ties))


def credit(rivals: Rivals, place: int, pool: int) -> float:
    """Return the chance that the original at `place` comes first in a pool, with ties broken at random."""
    if rivals.beaten_at < pool:
        return 0.0
    ties_in_pool = float(np.searchsorted(rivals.first_ties, pool))
    unlisted_ties = rivals.ties - len(rivals.first_ties)
    if unlisted_ties > 0 and ties_in_pool == len(rivals.first_ties):
        # The ties that are not listed are taken to be spread evenly over the places that are left.
        last_listed = rivals.first_ties[-1]
        places_taken = last_listed + 1
        if place > last_listed:
            places_taken += 1
        ties_in_pool += float(unlisted_ties) * (pool - places_taken) / (rivals.beaten_at - places_taken)
    return 1 / (1 + ties_in_pool)


def ceiling(epsilon: float, delta: float, pool: int) -> float:
    """Return the most that any attacker links among equally likely originals, at this loss per document."""
    weight_of_others = (pool - 1) * math.exp(-epsilon)
    return (1 + weight_of_others * delta) / (1 + weight_of_others)


def exceeds(share: float, trials: int, limit: float, risk: float) -> bool:
    """Tell whether a mean of independent credits is too high for `limit` to be true, by Chernoff's bound."""
    from scipy.special import rel_entr

    if share <= limit or limit >= 1:
        return False
    divergence = rel_entr(share, limit) + rel_entr(1 - share, 1 - limit)
    return bool(trials * divergence > -math.log(risk))
