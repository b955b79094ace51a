"""The paper's neighbour attack: an original searches the sample's rewrites for its own, by embedding."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dpsize_lib.attacks.attack import Attack, Evidence, Measure
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.metrics.bootstrap import Estimate
from dpsize_lib.metrics.ranks import chance_rank, found_within, sampled_interval


def _rank_columns(settings: Mapping[str, Any]) -> dict[str, str]:
    sides = {"nn": settings["query"], "nn_query_original": "original", "nn_query_private": "private"}
    return {metric: f"query_{side}" for metric, side in sides.items()}


class Neighbors(Attack):
    name = "neighbors"
    knows = "One original, all rewrites, and a sentence encoder."
    needs = ("sample", "original embeddings", "embeddings")
    writes = ("query_original", "query_private", "share_closer", "tied")
    metrics = {"nn": "Neighbour rank"}
    stored_as = "ranks"

    @classmethod
    def scores(cls, path: Path, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
        ranks, record = read_frame(path), read_record(path)
        pool = record.get("pool", len(ranks))
        chance = chance_rank(pool, record["settings"]["cap"])
        return [
            {"metric": metric, "value": ranks[column].mean(), "chance": chance, "flags": []}
            | (sampled_interval(ranks[column].to_numpy(), pool) if len(ranks) < pool else {})
            for metric, column in _rank_columns(settings).items()
        ]

    @classmethod
    def measure(cls, evidence: Evidence) -> Iterator[Measure]:
        ranks, mean = evidence.rows, evidence.bootstrap.mean
        pool, fixed = evidence.record.get("pool", len(ranks)), evidence.settings["pool_rows"]
        for metric, column in _rank_columns(evidence.settings).items():
            draws = mean(ranks["id"], ranks[column].to_numpy(), share=False).draws
            yield Measure(metric, Estimate(evidence.scores[metric], draws))
        closer, units = mean(ranks["id"], ranks["share_closer"].to_numpy(), share=False), len(ranks)
        yield Measure("nn_vs_chance", closer.scaled(200), {"chance": 100.0, "units": units})
        yield Measure(
            "nn_fixed_pool", closer.scaled(fixed - 1, 1), {"chance": (fixed + 1) / 2, "units": units}
        )
        if "tied" not in ranks:  # stored by an earlier version; without them, duplicates would seem safe
            return
        tied = ranks["tied"].to_numpy()
        ahead = np.rint(ranks["share_closer"].to_numpy() * (pool - 1) - tied / 2)
        for places in (1, 10):
            found = mean(ranks["id"], found_within(ahead, tied, places))
            yield Measure(f"reid_{places}", found, {"chance": 100 * min(1, places / pool), "units": units})
