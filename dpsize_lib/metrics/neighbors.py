"""Neighbour rank, found by counting the closer texts tile by tile: exact, and with no limit on k.

The tiles are the same for every pool that begins with the same rows. So a larger size can start from the
counts of a smaller one, and gets the very counts that it would have got alone.

Originals and rewrites are unit vectors whose rows correspond. Counts are held as counts[side, level, query].
The side is that of the query, original or rewrite; it always searches the rewrites. The two levels count the
other rows that beat the cosine of the query's own pair, and those that reach it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from dpsize_lib.metrics.ranks import chance_rank, tied_rank
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.neural.kernels import products
from dpsize_lib.runtime.progress import Progress

TIE = 1e-6
"""Cosines this close differ only by float32 rounding, and count as tied."""
TILES = {"cpu": 512, "cuda": 8192}
"""The rows of a tile. On a CPU, it is small enough to be compared while it is still in the cache."""

_ORIGINAL, _REWRITE = 0, 1
_BEATING, _REACHING = 0, 1


class PoolCounts(NamedTuple):
    """The counts of all rows of a pool."""

    counts: np.ndarray
    reusable: np.ndarray
    """The counts among the rows of the whole tiles, which a larger pool takes as `earlier`."""


class _Counter:
    """Adds up the counts on a device, one tile of cosines at a time."""

    def __init__(self, originals: np.ndarray, rewrites: np.ndarray, device: str) -> None:
        self.device = resolve_device(device)
        torch.set_float32_matmul_precision("highest")  # TF32 errs by far more than TIE
        self.tile = TILES.get(self.device.type, TILES["cpu"])
        self.vectors = {
            _ORIGINAL: torch.from_numpy(originals).to(self.device),
            _REWRITE: torch.from_numpy(rewrites).to(self.device),
        }
        pair_cosines = torch.from_numpy(np.einsum("ij,ij->i", originals, rewrites)).to(self.device)
        self.thresholds = {
            _BEATING: pair_cosines + TIE,
            _REACHING: torch.nextafter(pair_cosines - TIE, pair_cosines - 1),
        }
        self.counts = torch.zeros(2, 2, len(originals), dtype=torch.int32, device=self.device)
        self.scratch = torch.empty(min(self.tile, len(originals)) ** 2, device=self.device)

    def _tally(self, cosines: torch.Tensor, side: int, queries: slice, pool_axis: int) -> None:
        """Add to the counts of the queries the cosines of a tile that are above their thresholds."""
        # The marks are floats, which are summed with vector instructions where booleans are not.
        marks = self.scratch[: cosines.numel()].view(cosines.shape)
        for level, thresholds in self.thresholds.items():
            torch.gt(cosines, thresholds[queries].unsqueeze(pool_axis), out=marks)
            self.counts[side, level, queries] += marks.sum(dim=pool_axis).int()

    def _cosines(self, side: int, queries: slice, pool: slice) -> torch.Tensor:
        """Return cosines[query, rewrite], in which a query never meets its own row."""
        cosines = products(self.vectors[side][queries], self.vectors[_REWRITE][pool])
        if queries.start == pool.start:
            cosines.fill_diagonal_(-torch.inf)
        return cosines

    def _search_with(self, side: int, queries: slice, pool: slice) -> None:
        self._tally(self._cosines(side, queries, pool), side, queries, pool_axis=1)

    def search(self, queries: slice, pool: slice) -> None:
        """Let the originals and the rewrites of one span search the rewrites of another, or of the same."""
        self._search_with(_ORIGINAL, queries, pool)
        self._search_with(_REWRITE, queries, pool)

    def search_both_ways(self, first: slice, second: slice) -> None:
        """Let each of two spans search the other."""
        self._search_with(_ORIGINAL, first, second)
        self._search_with(_ORIGINAL, second, first)
        cosines = self._cosines(_REWRITE, first, second)  # between rewrites, one product serves both
        self._tally(cosines, _REWRITE, first, pool_axis=1)
        self._tally(cosines, _REWRITE, second, pool_axis=0)

    def spans(self, rows: int) -> list[slice]:
        """Cut the first `rows` rows into spans of a tile's length."""
        return [slice(start, min(start + self.tile, rows)) for start in range(0, rows, self.tile)]


def count_all(
    originals: np.ndarray, rewrites: np.ndarray, device: str, earlier: np.ndarray | None = None
) -> PoolCounts:
    """Return the counts of all rows, starting from the reusable counts of a smaller pool if it has any."""
    counter = _Counter(originals, rewrites, device)
    counted_rows = 0
    if earlier is not None:
        counted_rows = earlier.shape[2]
        counter.counts[:, :, :counted_rows] = torch.from_numpy(earlier)
    reusable = counter.counts[:, :, :counted_rows].clone()

    spans = counter.spans(len(originals))
    uncounted = range(counted_rows // counter.tile, len(spans))
    progress = Progress(sum(number + 1 for number in uncounted), "tiles")
    for number in uncounted:
        span = spans[number]
        for earlier_span in spans[:number]:
            counter.search_both_ways(span, earlier_span)
        counter.search(span, span)
        if span.stop % counter.tile == 0:
            reusable = counter.counts[:, :, : span.stop].clone()
        progress.advance(number + 1)
    return PoolCounts(counter.counts.cpu().numpy(), reusable.cpu().numpy())


def count_first(originals: np.ndarray, rewrites: np.ndarray, device: str, queries: int) -> np.ndarray:
    """Return the counts of the first `queries` rows in the whole pool."""
    counter = _Counter(originals, rewrites, device)
    pool_spans = counter.spans(len(originals))
    for pool_span in Progress(len(pool_spans), "tiles").track(pool_spans):
        for query_span in counter.spans(queries):
            counter.search(query_span, pool_span)
    return counter.counts[:, :, :queries].cpu().numpy()


def _identifies_nobody(texts: pd.Series, queries: int) -> np.ndarray:
    """Mark the queries whose rewrite is empty or constant. Where it ranks is an accident of the encoder."""
    if texts.nunique() == 1:
        return np.ones(queries, bool)
    return (texts.iloc[:queries].str.strip() == "").to_numpy()


def ties_from(counts: np.ndarray, texts: pd.Series) -> np.ndarray:
    """Return how many other rewrites are just as close to each original as its own."""
    tied = counts[_ORIGINAL, _REACHING] - counts[_ORIGINAL, _BEATING]
    return np.where(_identifies_nobody(texts, len(tied)), len(texts) - 1, tied)


def ranks_from(counts: np.ndarray, texts: pd.Series, cap: int) -> pd.DataFrame:
    """Return the ranks of the queries. `texts` are all rewrites of the pool, beginning with the queries'.

    query_original  the original searches all rewrites for its own
    query_private   the rewrite searches the other rewrites and its original for that original
    share_closer    query_original without the cap, scaled to run from 0 to 1, so that chance is 0.5
    """
    pool = len(texts)
    closer = counts[:, _BEATING].astype(np.int64)
    tied = counts[:, _REACHING] - closer
    ranks = pd.DataFrame(
        {
            "query_original": tied_rank(closer[_ORIGINAL], tied[_ORIGINAL], cap),
            "query_private": tied_rank(closer[_REWRITE], tied[_REWRITE], cap),
            "share_closer": (closer[_ORIGINAL] + tied[_ORIGINAL] / 2) / (pool - 1),
        }
    )
    chance = chance_rank(pool, cap)
    ranks.loc[_identifies_nobody(texts, len(ranks))] = [chance, chance, 0.5]
    return ranks
