"""A paired bootstrap over a dataset's rows and over training seeds.

Every score of a dataset gets the same random weights, so differences and ratios of draws are paired. The
weights are exponential (Rubin's Bayesian bootstrap), and a share gets Jeffreys' prior. So no draw loses all
rows of a small sample, and 0 of 20 does not get an interval of width zero.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

DRAWS = 1000
_BLOCKS = 4096
"""Rows beyond this many share their weights at random, which leaves the variance of a mean as it is."""


@dataclass(frozen=True)
class Estimate:
    value: float
    draws: np.ndarray
    """NaN where the quantity is undefined."""

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        return cls(value, np.full(DRAWS, value))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)

    def scaled(self, factor: float, offset: float = 0.0) -> "Estimate":
        return Estimate(self.value * factor + offset, self.draws * factor + offset)

    def over(self, other: "Estimate") -> "Estimate":
        """Undefined unless `other` is positive."""
        value, draws = (np.where(side > 1e-9, side, np.nan) for side in (np.array(other.value), other.draws))
        return Estimate(float(self.value / value), self.draws / draws)

    def interval(self) -> tuple[float, float]:
        """95%. An undefined draw counts against both ends, so many of them leave it unbounded."""
        if np.isnan(self.value):
            return np.nan, np.nan
        low = np.quantile(np.nan_to_num(self.draws, nan=-np.inf), 0.025, method="lower")
        high = np.quantile(np.nan_to_num(self.draws, nan=np.inf), 0.975, method="higher")
        return min(float(low), self.value), max(float(high), self.value)


class Bootstrap:
    def __init__(self, ids: pd.Series, groups: np.ndarray | None = None, seed: int = 0) -> None:
        """The rows of a group, such as copies of one text, are weighted together."""
        rng = np.random.default_rng(seed)
        codes, distinct = pd.factorize(np.arange(len(ids)) if groups is None else groups)
        self._ids, self._block = pd.Index(ids), rng.permutation(len(distinct))[codes] % _BLOCKS
        self._weights = rng.standard_exponential((min(len(distinct), _BLOCKS), DRAWS), dtype=np.float32)
        self._success, self._failure = rng.gamma(0.5, size=(2, DRAWS))
        self._seed, self._seed_weights = seed, cache(self._draw_seed_weights)

    def _draw_seed_weights(self, seeds: int) -> np.ndarray:
        """Applied to per-seed scores they give Student's t times the standard error of their mean.

        Resampling three seeds would give far too narrow an interval.
        """
        rng = np.random.default_rng([self._seed, seeds])
        normal = rng.normal(size=(seeds, DRAWS))
        return (normal - normal.mean(axis=0)) / np.sqrt(seeds * rng.chisquare(max(1, seeds - 1), DRAWS))

    def means(
        self, ids: pd.Series, values: np.ndarray, parts: np.ndarray, share: bool = True
    ) -> list[Estimate]:
        """The mean of `values[seed, row]` within each part, numbered from 0. A share is given in percent."""
        from scipy import sparse  # here, since planning imports this module

        values, blocks = (
            np.atleast_2d(values).astype(float),
            self._block[self._ids.get_indexer(pd.Index(ids))],
        )
        shape = (parts.max() + 1, len(self._weights))
        sums, totals = (
            (sparse.csr_matrix((side.astype(np.float32), (parts, blocks)), shape) @ self._weights).astype(
                float
            )
            for side in (values.mean(axis=0), np.ones(len(parts)))
        )
        draws = (sums + share * self._success) / (totals + share * (self._success + self._failure))
        by_seed = np.stack([np.bincount(parts, row) for row in values]) / np.bincount(parts)
        draws += by_seed.T @ self._seed_weights(len(values))
        if share:
            by_seed, draws = 100 * by_seed, 100 * draws.clip(0, 1)
        return [
            Estimate(round(float(value), 10), row)
            for value, row in zip(by_seed.mean(axis=0), draws, strict=True)
        ]

    def mean(self, ids: pd.Series, values: np.ndarray, share: bool = True) -> Estimate:
        return self.means(ids, values, np.zeros(len(ids), dtype=int), share)[0]

    def ratio(self, ids: pd.Series, found: np.ndarray, totals: np.ndarray) -> Estimate:
        """All that was `found` in percent of all `totals`, where each row has some of both."""
        if not totals.any():
            return Estimate.exact(np.nan)
        rows = np.count_nonzero(totals)  # the prior weighs as much as one of these
        above, below = (
            self.mean(ids, side / totals.mean(), share=False).draws * rows for side in (found, totals)
        )
        draws = (above + self._success) / (below + self._success + self._failure)
        return Estimate(float(100 * found.sum() / totals.sum()), 100 * draws.clip(0, 1))
