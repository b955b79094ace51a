"""Neighbour rank, found by counting the closer texts tile by tile: exact, and with no limit on k.

The tiles are the same for every pool that begins with the same rows. So a larger size can start from the
counts of a smaller one, and gets the very counts that it would have got alone.
"""

import numpy as np
import pandas as pd
import torch

from dpsize_lib.metrics.ranks import chance_rank, tied_rank
from dpsize_lib.neural.kernels import products
from dpsize_lib.neural.models import resolve_device
from dpsize_lib.runtime.progress import Progress

TIE = 1e-6
"""Cosines this close differ only by float32 rounding, and count as tied."""
TILES = {"cpu": 512, "cuda": 8192}
"""On a CPU, small enough for a tile to be compared while it is still in the cache."""


class _Counter:
    """counts[direction, kind, query]: the other rows that beat the query's own, and those that reach it."""

    def __init__(self, originals: np.ndarray, rewrites: np.ndarray, device: str) -> None:
        self.device = resolve_device(device)
        torch.set_float32_matmul_precision("highest")  # TF32 errs by far more than TIE
        self.tile = TILES.get(self.device.type, TILES["cpu"])
        self.sides = [torch.from_numpy(side).to(self.device) for side in (originals, rewrites)]
        own = torch.from_numpy(np.einsum("ij,ij->i", originals, rewrites)).to(self.device)
        self.bounds = own + TIE, torch.nextafter(own - TIE, own - 1)
        self.counts = torch.zeros(2, 2, len(own), dtype=torch.int32, device=self.device)
        self.scratch = torch.empty(min(self.tile, len(own)) ** 2, device=self.device)

    def _tally(self, cosines: torch.Tensor, direction: int, queries: slice, across: int) -> None:
        # Into floats, which are summed with vector instructions where booleans are not.
        marks = self.scratch[: cosines.numel()].view(cosines.shape)
        for kind, bound in enumerate(self.bounds):
            torch.gt(cosines, bound[queries].unsqueeze(across), out=marks)
            self.counts[direction, kind, queries] += marks.sum(dim=across).int()

    def _cosines(self, direction: int, queries: slice, pool: slice) -> torch.Tensor:
        cosines = products(self.sides[direction][queries], self.sides[1][pool])
        if queries.start == pool.start:
            cosines.fill_diagonal_(-torch.inf)
        return cosines

    def add(self, direction: int, queries: slice, pool: slice) -> None:
        self._tally(self._cosines(direction, queries, pool), direction, queries, across=1)

    def add_both_ways(self, one: slice, other: slice) -> None:
        self.add(0, one, other)
        self.add(0, other, one)
        cosines = self._cosines(1, one, other)  # between rewrites, one product serves both
        self._tally(cosines, 1, one, across=1)
        self._tally(cosines, 1, other, across=0)

    def spans(self, count: int) -> list[slice]:
        return [slice(start, min(start + self.tile, count)) for start in range(0, count, self.tile)]


def count_all(
    originals: np.ndarray, rewrites: np.ndarray, device: str, earlier: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The counts, and those among the rows of the whole tiles, which a larger pool takes as `earlier`."""
    counter = _Counter(originals, rewrites, device)
    known = 0 if earlier is None else earlier.shape[2]
    if earlier is not None:
        counter.counts[:, :, :known] = torch.from_numpy(earlier)
    spans = counter.spans(len(originals))
    fresh, reusable = range(known // counter.tile, len(spans)), counter.counts[:, :, :known].clone()
    progress = Progress(sum(number + 1 for number in fresh), "tiles")
    for number in fresh:
        span = spans[number]
        for before in spans[:number]:
            counter.add_both_ways(span, before)
        for direction in (0, 1):
            counter.add(direction, span, span)
        if span.stop % counter.tile == 0:
            reusable = counter.counts[:, :, : span.stop].clone()
        progress.advance(number + 1)
    return counter.counts.cpu().numpy(), reusable.cpu().numpy()


def count_first(originals: np.ndarray, rewrites: np.ndarray, device: str, queries: int) -> np.ndarray:
    """The counts of the first `queries` rows in the whole pool."""
    counter = _Counter(originals, rewrites, device)
    pool = counter.spans(len(originals))
    for span in Progress(len(pool), "tiles").track(pool):
        for asking in counter.spans(queries):
            for direction in (0, 1):
                counter.add(direction, asking, span)
    return counter.counts[:, :, :queries].cpu().numpy()


def _silent(texts: pd.Series, queries: int) -> np.ndarray:
    """Where an empty text or a constant one ranks is an accident of the encoder; it identifies no one."""
    return (texts.iloc[:queries].str.strip() == "").to_numpy() | (texts.nunique() == 1)


def ties_from(counts: np.ndarray, texts: pd.Series) -> np.ndarray:
    """How many other rewrites are just as close to each original as its own."""
    return np.where(_silent(texts, counts.shape[2]), len(texts) - 1, counts[0, 1] - counts[0, 0])


def ranks_from(counts: np.ndarray, texts: pd.Series, cap: int) -> pd.DataFrame:
    """`texts` are all rewrites of the pool, of which the first are the queries'."""
    closer, pool = counts[:, 0].astype(np.int64), len(texts)
    tied = counts[:, 1] - closer
    ranks = pd.DataFrame(
        {
            "query_original": tied_rank(closer[0], tied[0], cap),
            "query_private": tied_rank(closer[1], tied[1], cap),
            "share_closer": (closer[0] + tied[0] / 2) / (pool - 1),
        }
    )
    ranks.loc[_silent(texts, len(ranks))] = [chance_rank(pool, cap), chance_rank(pool, cap), 0.5]
    return ranks


def neighbor_ranks(
    originals: np.ndarray, rewrites: np.ndarray, texts: pd.Series, cap: int, device: str = "cpu"
) -> pd.DataFrame:
    """Ranks for unit vectors whose rows correspond; `texts` are the rewrites.

    query_original  the original searches all rewrites for its own
    query_private   the rewrite searches the other rewrites and its original for that original
    share_closer    query_original without the cap, scaled to run from 0 to 1, so that chance is 0.5
    """
    return ranks_from(count_all(originals, rewrites, device)[0], texts, cap)
