"""Ranks under ties and a cap."""

import numpy as np


def tied_rank(closer: np.ndarray, tied: np.ndarray, cap: int) -> np.ndarray:
    """Return the mean of min(rank, cap) over the places that a text shares with `tied` others."""
    places = tied + 1
    uncapped_places = np.clip(cap - closer, 0, places)
    sum_of_uncapped = uncapped_places * closer + uncapped_places * (uncapped_places + 1) / 2
    sum_of_capped = (places - uncapped_places) * cap
    return (sum_of_uncapped + sum_of_capped) / places


def chance_rank(pool: int, cap: int) -> float:
    """Return the expected capped rank of a text picked at random."""
    if pool <= cap:
        return (pool + 1) / 2
    return cap - cap * (cap - 1) / (2 * pool)


def sampled_interval(ranks: np.ndarray, pool: int) -> dict[str, float]:
    """Return a 95% interval for the mean rank of all `pool` texts, from the ranks of a random sample."""
    from scipy.stats import t

    standard_error = ranks.std(ddof=1) * np.sqrt((1 - len(ranks) / pool) / len(ranks))
    margin = t.isf(0.025, len(ranks) - 1) * standard_error
    return {"low": max(1.0, ranks.mean() - margin), "high": ranks.mean() + margin}


def found_within(closer: np.ndarray, tied: np.ndarray, places: int) -> np.ndarray:
    """Return the chance that a text is among the first `places` when ties are broken at random."""
    return np.clip((places - closer) / (tied + 1), 0, 1)
