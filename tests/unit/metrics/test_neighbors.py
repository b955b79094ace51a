"""Neighbour ranks, against a full sort and across sizes."""

import numpy as np
import pandas as pd
import pytest

from dpsize_lib.disk.storage import read_frame
from dpsize_lib.metrics import neighbors
from dpsize_lib.metrics.ranks import chance_rank, sampled_interval
from dpsize_lib.neural.kernels import products
from dpsize_lib.stages.rank import write_ranks


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def ranks_of(originals, rewrites, texts, cap):
    """Return the ranks of all rows, by the two calls that the rank stage makes."""
    return neighbors.ranks_from(neighbors.count_all(originals, rewrites, "cpu").counts, texts, cap)


def sorted_rank(query, pool, target, cap):
    """Return the mean capped place of the target's similarity in a full sort."""
    similarity = (pool.astype(float) * query).sum(axis=1)
    places = np.flatnonzero(np.abs(np.sort(similarity)[::-1] - similarity[target]) <= neighbors.TIE) + 1
    return np.minimum(places, cap).mean()


@pytest.mark.parametrize("cap", [10_000, 40])
def test_ranks_equal_brute_force_in_both_directions(monkeypatch, cap):
    monkeypatch.setitem(neighbors.TILES, "cpu", 256)  # three blocks, the last one short
    rng = np.random.default_rng(0)
    originals = unit(rng.normal(size=(600, 16)))
    rewrites = unit(originals + 0.6 * rng.normal(size=(600, 16)))
    rewrites[:10] = originals[:10]
    rewrites[250:310] = rewrites[0]
    ranks = ranks_of(originals, rewrites, pd.Series(map(str, range(600))), cap)
    for row in range(600):
        swapped = rewrites.copy()
        swapped[row] = originals[row]
        assert ranks["query_original"][row] == pytest.approx(sorted_rank(originals[row], rewrites, row, cap))
        assert ranks["query_private"][row] == pytest.approx(sorted_rank(rewrites[row], swapped, row, cap))


@pytest.mark.parametrize(("pool", "cap"), [(7, 10), (10, 10), (11, 10), (100_100, 10_000)])
def test_chance_is_the_mean_over_all_places(pool, cap):
    assert chance_rank(pool, cap) == pytest.approx(np.minimum(np.arange(1, pool + 1), cap).mean())


@pytest.mark.parametrize("cap", [100, 10])
def test_constant_rewrites_rank_at_chance(cap):
    originals = unit(np.random.default_rng(0).normal(size=(30, 8)))
    ranks = ranks_of(originals, originals[[0] * 30], pd.Series(["same"] * 30), cap)
    assert np.allclose(ranks, [chance_rank(30, cap), chance_rank(30, cap), 0.5])


def test_an_empty_rewrite_ranks_at_chance_among_perfect_ones():
    originals = unit(np.random.default_rng(0).normal(size=(5, 8)))
    ranks = ranks_of(originals, originals, pd.Series(["a", "b", " ", "c", "d"]), 100)
    assert ranks["query_original"].tolist() == [1, 1, 3, 1, 1]


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setitem(neighbors.TILES, "cpu", 64)
    rng = np.random.default_rng(0)
    originals = unit(rng.normal(size=(900, 16)))
    return originals, unit(originals + 0.5 * rng.normal(size=(900, 16)))


def ranked(pool, size, folder, **settings):
    """Run the rank stage on the first rows of the pool, and return the path of its file."""
    sample = pd.DataFrame(dict.fromkeys(["id", "text"], np.arange(size).astype(str)))
    write_ranks(
        sample,
        tuple(side[:size] for side in pool),
        {"cap": 200, **settings},
        "cpu",
        folder / f"{size}.parquet",
    )
    return folder / f"{size}.parquet"


def test_a_larger_size_starts_from_a_smaller_one_and_gives_the_same_bytes(pool, tmp_path, monkeypatch):
    alone = ranked(pool, 900, tmp_path / "alone").read_bytes()
    ranked(pool[::-1], 800, tmp_path)  # other vectors, whose counts must be left alone
    for size in (30, 200, 650):
        ranked(pool, size, tmp_path)
    tiles = []

    def counted_products(left, right):
        tiles.append(1)
        return products(left, right)

    monkeypatch.setattr(neighbors, "products", counted_products)
    assert ranked(pool, 900, tmp_path).read_bytes() == alone
    assert len(tiles) == sum(3 * before + 2 for before in range(10, 15))


def test_sampled_queries_get_their_ranks_in_the_whole_pool(pool, tmp_path):
    columns = ["id", "query_original", "query_private"]
    whole = read_frame(ranked(pool, 900, tmp_path / "whole", queries=900), columns)
    sampled = read_frame(ranked(pool, 900, tmp_path / "sampled", queries=100), columns)
    assert sampled.equals(whole.head(100))


def test_the_interval_of_sampled_ranks_covers_the_mean(pool):
    ranks = ranks_of(*pool, pd.Series(map(str, range(900))), 200)["query_original"].to_numpy()
    rng = np.random.default_rng(0)
    intervals = [sampled_interval(rng.permutation(ranks)[:300], 900) for _ in range(1000)]
    covers = [interval["low"] <= ranks.mean() <= interval["high"] for interval in intervals]
    assert 0.93 < np.mean(covers) < 0.97
