"""The paper's neighbour attack: an original searches the sample's rewrites for its own, by embedding."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dpsize_lib.attacks.attack import Attack, Measure, StoredOutcomes
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.metrics.bootstrap import Estimate
from dpsize_lib.metrics.ranks import chance_rank, found_within, sampled_interval


def _rank_columns(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return for each metric the stored column of ranks that it is the mean of."""
    return {
        "nn": f"query_{settings['query']}",
        "nn_query_original": "query_original",
        "nn_query_private": "query_private",
    }


def _measure_uncapped_rank(stored: StoredOutcomes) -> Iterator[Measure]:
    """Yield the rank without its cap: in percent of chance, and as it would be in a pool of a fixed size."""
    ranks = stored.rows
    share_closer = stored.bootstrap.mean(ranks["id"], ranks["share_closer"].to_numpy(), share=False)
    yield Measure("nn_vs_chance", share_closer.scaled(200), {"chance": 100.0, "units": len(ranks)})

    fixed_pool = stored.settings["pool_rows"]
    rank = share_closer.scaled(fixed_pool - 1, 1)
    yield Measure("nn_fixed_pool", rank, {"chance": (fixed_pool + 1) / 2, "units": len(ranks)})


def _measure_reidentification(stored: StoredOutcomes) -> Iterator[Measure]:
    """Yield how often an original finds its own rewrite in the first place, and in the first ten."""
    ranks = stored.rows
    pool = stored.record["pool"]
    tied = ranks["tied"].to_numpy()
    closer = np.rint(ranks["share_closer"].to_numpy() * (pool - 1) - tied / 2)
    for places in (1, 10):
        share = stored.bootstrap.mean(ranks["id"], found_within(closer, tied, places))
        chance = 100 * min(1, places / pool)
        yield Measure(f"reid_{places}", share, {"chance": chance, "units": len(ranks)})


class Neighbors(Attack):
    """The measures of the neighbour attack. A rule of its own stores the ranks, so it has no `run`."""

    name = "neighbors"
    knows = "One original, all rewrites, and a sentence encoder."
    needs = ("sample", "original embeddings", "embeddings")
    writes = ("query_original", "query_private", "share_closer", "tied")
    metrics = {"nn": "Neighbour rank"}
    stored_as = "ranks"

    @classmethod
    def scores(cls, path: Path, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Return the mean ranks, each with an interval if only a sample of the pool was ranked."""
        ranks = read_frame(path)
        record = read_record(path)
        pool = record.get("pool", len(ranks))
        chance = chance_rank(pool, record["settings"]["cap"])
        scores = []
        for metric, column in _rank_columns(settings).items():
            score = {"metric": metric, "value": ranks[column].mean(), "chance": chance, "flags": []}
            if len(ranks) < pool:
                score |= sampled_interval(ranks[column].to_numpy(), pool)
            scores.append(score)
        return scores

    @classmethod
    def measure(cls, stored: StoredOutcomes) -> Iterator[Measure]:
        """Yield the paper's mean ranks, and the measures that can be compared between sizes."""
        ranks = stored.rows
        for metric, column in _rank_columns(stored.settings).items():
            mean_rank = stored.bootstrap.mean(ranks["id"], ranks[column].to_numpy(), share=False)
            yield Measure(metric, Estimate(stored.scores[metric], mean_rank.draws))
        yield from _measure_uncapped_rank(stored)
        yield from _measure_reidentification(stored)
