"""A paired bootstrap over a dataset's rows, over training seeds and over repeats of a mechanism.

Every score of a dataset gets the same random weights, so differences and ratios of draws are paired. The
weights are exponential (Rubin's Bayesian bootstrap), and a share gets Jeffreys' prior. So no draw loses all
rows of a small sample, and 0 of 20 does not get an interval of width zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

DRAWS = 1000
PERCENT = (0.0, 100.0)
"""The bounds of a share."""
_BLOCKS = 4096
"""Rows beyond this many share their weights at random, which leaves the variance of a mean as it is."""


def _nan_unless_positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 1e-9, values, np.nan)


@dataclass(frozen=True)
class Estimate:
    """A measured value, and the value that it takes in each draw of the bootstrap."""

    value: float
    draws: np.ndarray
    """A draw is NaN where the quantity is undefined."""

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        """Return an estimate that has no error."""
        return cls(value, np.full(DRAWS, value))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)

    def scaled(self, factor: float, offset: float = 0.0) -> "Estimate":
        """Return this estimate times `factor`, plus `offset`."""
        return Estimate(self.value * factor + offset, self.draws * factor + offset)

    def over(self, other: "Estimate") -> "Estimate":
        """Return this estimate divided by the other, which is undefined wherever that is not positive."""
        value = self.value / _nan_unless_positive(np.array(other.value))
        draws = self.draws / _nan_unless_positive(other.draws)
        return Estimate(float(value), draws)

    def interval(self) -> tuple[float, float]:
        """Return the ends of the 95% interval.

        An undefined draw counts against both ends, so many of them leave the interval unbounded.
        """
        if np.isnan(self.value):
            return np.nan, np.nan
        low = np.quantile(np.nan_to_num(self.draws, nan=-np.inf), 0.025, method="lower")
        high = np.quantile(np.nan_to_num(self.draws, nan=np.inf), 0.975, method="higher")
        return min(float(low), self.value), max(float(high), self.value)


class Bootstrap:
    """The random weights of one dataset's rows, which turn outcomes per row into estimates."""

    def __init__(self, ids: pd.Series, groups: np.ndarray | None = None, seed: int = 0) -> None:
        """Draw the weights. The rows of a group, such as copies of one text, are weighted together."""
        if groups is None:
            groups = np.arange(len(ids))
        group_of_row, distinct_groups = pd.factorize(groups)
        block_count = min(len(distinct_groups), _BLOCKS)
        rng = np.random.default_rng(seed)
        self._ids = pd.Index(ids)
        self._block_of_row = rng.permutation(len(distinct_groups))[group_of_row] % _BLOCKS
        self._block_weights = rng.standard_exponential((block_count, DRAWS), dtype=np.float32)
        self._prior_successes, self._prior_failures = rng.gamma(0.5, size=(2, DRAWS))
        self._seed = seed
        self._seed_weights = cache(self._draw_seed_weights)

    def _draw_seed_weights(self, seeds: int, of_noise: bool = False) -> np.ndarray:
        """Return weights that turn the scores of the seeds into Student's t times their standard error.

        Resampling three seeds would give far too narrow an interval. The weights for the seeds of the
        noise are independent of those for the training seeds.
        """
        rng = np.random.default_rng([self._seed, seeds, 1] if of_noise else [self._seed, seeds])
        normal = rng.normal(size=(seeds, DRAWS))
        chi_square = rng.chisquare(max(1, seeds - 1), DRAWS)
        return (normal - normal.mean(axis=0)) / np.sqrt(seeds * chi_square)

    def _weighted_sums(self, values: np.ndarray, parts: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        """Return sums[part, draw] of the values, each times the weight of its block."""
        from scipy import sparse  # here, since planning imports this module

        shape = (parts.max() + 1, len(self._block_weights))
        by_block = sparse.csr_matrix((values.astype(np.float32), (parts, blocks)), shape)
        return (by_block @ self._block_weights).astype(float)

    def means(
        self, ids: pd.Series, values: np.ndarray, parts: np.ndarray, share: bool = True
    ) -> list[Estimate]:
        """Return the mean of `values[seed, row]` within each of the `parts`, which are numbered from 0.

        A `share` gets the prior, and is given in percent.
        """
        values = np.atleast_2d(values).astype(float)
        blocks = self._block_of_row[self._ids.get_indexer(pd.Index(ids))]
        sums = self._weighted_sums(values.mean(axis=0), parts, blocks)
        totals = self._weighted_sums(np.ones(len(parts)), parts, blocks)
        if share:
            sums += self._prior_successes
            totals += self._prior_successes + self._prior_failures
        draws = sums / totals

        sums_by_seed = np.stack([np.bincount(parts, seed_values) for seed_values in values])
        means_by_seed = sums_by_seed / np.bincount(parts)
        draws += means_by_seed.T @ self._seed_weights(len(values))
        if share:
            means_by_seed = 100 * means_by_seed
            draws = 100 * draws.clip(0, 1)
        return [
            Estimate(round(float(mean), 10), part_draws)
            for mean, part_draws in zip(means_by_seed.mean(axis=0), draws, strict=True)
        ]

    def mean(self, ids: pd.Series, values: np.ndarray, share: bool = True) -> Estimate:
        """Return the mean of `values[seed, row]` or of `values[row]`. A `share` is given in percent."""
        one_part = np.zeros(len(ids), dtype=int)
        return self.means(ids, values, one_part, share)[0]

    def mean_over_repeats(
        self, repeats: Sequence[Estimate], bounds: tuple[float, float] = PERCENT
    ) -> Estimate:
        """Return the mean of one quantity, which lies within `bounds`, over independent runs of a mechanism.

        The repeats are averaged within each draw, so the error of the rows, which they share, does not
        shrink with their number. The error of the noise is Student's t times their standard error.
        """
        values = np.array([repeat.value for repeat in repeats])
        draws = np.mean([repeat.draws for repeat in repeats], axis=0)
        draws += (values - values[0]) @ self._seed_weights(len(repeats), of_noise=True)
        return Estimate(round(float(values.mean()), 10), draws.clip(*bounds))

    def ratio(self, ids: pd.Series, counts: np.ndarray, totals: np.ndarray) -> Estimate:
        """Return the sum of the rows' `counts` in percent of the sum of their `totals`."""
        if not totals.any():
            return Estimate.exact(np.nan)
        rows = np.count_nonzero(totals)  # the prior weighs as much as one of these
        numerators = self.mean(ids, counts / totals.mean(), share=False).draws * rows
        denominators = self.mean(ids, totals / totals.mean(), share=False).draws * rows
        numerators = numerators + self._prior_successes
        denominators = denominators + self._prior_successes + self._prior_failures
        draws = numerators / denominators
        return Estimate(float(100 * counts.sum() / totals.sum()), 100 * draws.clip(0, 1))
