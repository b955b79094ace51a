"""Ranks under ties and a cap."""

import numpy as np


def tied_rank(closer: np.ndarray, tied: np.ndarray, cap: int) -> np.ndarray:
    """The mean of min(rank, cap) over the places that a text shares with `tied` others."""
    places = tied + 1
    below_cap = np.clip(cap - closer, 0, places)
    return (below_cap * closer + below_cap * (below_cap + 1) / 2 + (places - below_cap) * cap) / places


def chance_rank(pool: int, cap: int) -> float:
    """The expected capped rank of a text picked at random."""
    return (pool + 1) / 2 if pool <= cap else cap - cap * (cap - 1) / (2 * pool)


def sampled_interval(ranks: np.ndarray, pool: int) -> dict[str, float]:
    """A 95% interval for the mean rank of all `pool` texts, from those of a random sample of them."""
    from scipy.stats import t

    error = ranks.std(ddof=1) * np.sqrt((1 - len(ranks) / pool) / len(ranks))
    reach = t.isf(0.025, len(ranks) - 1) * error
    return {"low": max(1.0, ranks.mean() - reach), "high": ranks.mean() + reach}


def found_within(closer: np.ndarray, tied: np.ndarray, places: int) -> np.ndarray:
    """The chance that a text is among the first `places` when ties are broken at random."""
    return np.clip((places - closer) / (tied + 1), 0, 1)
