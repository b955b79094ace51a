"""Linkage: someone who holds the originals tells which one a rewrite came from.

The pool is the sample's distinct originals, and the queries are the rewrites that are matched against it. One
job at the largest size serves all sizes: each text has a `place` in the sample's order, and a smaller pool is
the texts in the first places. A text's `draw`, a random number below 1, decides whether it is a query.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from dpsize_lib.attacks.attack import (
    Attack,
    Case,
    Measure,
    MethodResult,
    Outcomes,
    StoredOutcomes,
    measure_best_method,
)
from dpsize_lib.config.base import Allowance, Count
from dpsize_lib.config.plugins import runs_model
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.disk.storage import read_embeddings
from dpsize_lib.mechanisms.protocols import ChangesWords, GivesLikelihood, Mechanism, offers
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.metrics.bootstrap import Estimate
from dpsize_lib.metrics.linking import Rivals, ceiling, credit, exceeds, rivals

if TYPE_CHECKING:
    from dpsize_lib.attacks.methods.matching import Rescoring
    from dpsize_lib.attacks.methods.scorers import Lineup

METHODS = ("lexical", "embedding", "shape", "replay", "likelihood", "combined", "combined by shape")
_REPLAYS = 4
_REPLAYS_BESIDE_LIKELIHOOD = 2
_FEWEST_QUERIES = 200
"""A smaller pool has about this many queries too."""
_WORD_SHORTLIST = 8
_MODEL_SHORTLIST = 4
_SHORTLIST_BY_SHAPE = 256
_MOST_PAIRS = 6_000_000
"""The likelihoods that are computed in all, where they are quick and the mechanism does not change words."""
_ROWS_PER_PAIR = 3
"""A model takes about as long to score a pair as to rewrite a row, so this bounds the cost of the attack."""
_FALSE_ALARMS = 1e-4
"""The chance, at one size, that a mechanism which meets its ceiling exactly is said to exceed it."""


def _is_query(draws: np.ndarray, share: float, pool_size: np.ndarray | int) -> np.ndarray:
    """Mark the texts that are queries in a pool of this size.

    They are spread evenly over the pool's distinct texts, as the ceiling assumes. The first texts would
    not do, since those tend to have copies.
    """
    return draws < np.maximum(share, _FEWEST_QUERIES / pool_size)


def _build_lineup(case: Case, queries: pd.DataFrame, pool: pd.DataFrame, replays: int) -> "Lineup":
    """Gather all that the attacker sees of the queries' rewrites and of the pool's originals."""
    from dpsize_lib.attacks.methods.scorers import Embeddings, Lineup

    embeddings = None
    if "embeddings" in case.files:
        embeddings = Embeddings(
            rewrites=read_embeddings(case.files["embeddings"], queries["id"]),
            candidates=read_embeddings(case.files["original embeddings"], pool["id"]),
        )
    return Lineup(
        queries["rewrite"].tolist(), pool["original"].tolist(), case.replays(pool, replays), embeddings
    )


def _find_rivals(
    lineup: "Lineup", rescoring: "Rescoring | None", queries: pd.DataFrame, pool: pd.DataFrame
) -> dict[str, list[Rivals]]:
    """Match the lineup, and return by method the rivals of each query's original."""
    from dpsize_lib.attacks.methods.matching import match

    places = pool["place"].to_numpy()
    candidate_at_place = np.argsort(places)
    answers = candidate_at_place[queries["place"]]
    rivals_by_method = defaultdict[str, list[Rivals]](list)
    for batch, scores_by_method in match(lineup, rescoring):
        for method, scores in scores_by_method.items():
            for query_scores, answer in zip(scores, answers[batch], strict=True):
                rivals_by_method[method].append(rivals(query_scores, answer, places, len(pool)))
    return rivals_by_method


def _describe_left_out(rescoring: "Rescoring | None", pool_size: int) -> str:
    """Return a phrase for the likelihoods that were not computed, or "" if there is nothing to say."""
    if not rescoring:
        return ""
    beyond_shortlist = f"beyond {max(rescoring.shortlist, rescoring.by_shape):,} candidates"
    if rescoring.share < 1:
        return f"likelihood on {1 - rescoring.share:.0%} of the rewrites and {beyond_shortlist}"
    if rescoring.shortlist < pool_size:
        return f"likelihood {beyond_shortlist}"
    return ""


def _loss_per_document(mechanism: Mechanism | None) -> dict[str, float]:
    """Return the epsilon and the delta that the ceiling follows from. Without any, epsilon is infinite."""
    unbounded = {"epsilon": math.inf, "delta": 0.0}
    if not mechanism:
        return unbounded
    guarantee = mechanism.guarantee()
    if guarantee.delta and guarantee.unit != "document":  # the deltas of a document's parts would add up
        return unbounded
    return {"epsilon": guarantee.epsilon_per_document, "delta": guarantee.delta}


def _pool_size(stored: StoredOutcomes) -> int:
    """Return the number of distinct texts at this size."""
    sample_rows = min(stored.sample_rows, stored.record["sample_rows"])
    copies = int(np.searchsorted(stored.record["notes"]["copies"], sample_rows))
    return sample_rows - copies


def _credits(rows: pd.DataFrame, method: str, pool_size: int) -> np.ndarray:
    """Return each query's chance of being linked by this method in a pool of this size."""
    columns = [f"{field} {method}" for field in Rivals._fields]
    credits = []
    for place, *stored_rivals in rows[["place", *columns]].itertuples(index=False):
        credits.append(credit(Rivals(*stored_rivals), place, pool_size))
    return np.array(credits)


class Linkage(Attack):
    name = "linkage"
    knows = "All originals, the mechanism, and one rewrite at a time."
    needs = ("mechanism", "replay", "original embeddings", "embeddings")
    writes = ("place", "draw", *Rivals._fields)
    metrics = {"linked": "Linked to its original"}
    every_size = False
    allowance = Allowance(8000, 12, 30, 0.05)

    queries: Count = 2000
    """How many rewrites are matched against the whole pool."""
    shortlist: Count | None = None
    """Candidates whose likelihood is computed for each. Unset, it depends on the kind of mechanism."""
    block: Annotated[Count, Field(gt=1)] = 3000
    """The most rows that are matched one to one. A larger group is bounded by a random block of this size."""

    def runs_model(self, mechanism: Declaration | None) -> bool:
        return mechanism is not None and runs_model(mechanism)

    def seconds(self, rows: int) -> float:
        return 2 + rows / 1500

    def model_seconds(self, rows: int, mechanism: Mechanism | None, per_rewrite: float) -> float:
        if not offers(mechanism, GivesLikelihood):
            return 0.0
        queries = min(rows, self.queries)
        if self.shortlist:
            return 2 * queries * self.shortlist * per_rewrite
        pairs = min(rows / _ROWS_PER_PAIR, queries * _MODEL_SHORTLIST)
        return pairs * per_rewrite

    def rescoring(self, case: Case, queries: int) -> "Rescoring | None":
        """Return which likelihoods the attack can afford, or None if the mechanism gives none."""
        from dpsize_lib.attacks.methods.matching import Rescoring

        mechanism = case.mechanism
        if not offers(mechanism, GivesLikelihood):
            return None
        log_likelihood = mechanism.log_likelihood
        if self.shortlist:
            return Rescoring(log_likelihood, self.shortlist, share=1.0, by_shape=self.shortlist)
        if case.runs_model_per_pair:
            affordable_share = len(case.rows) / _ROWS_PER_PAIR / (queries * _MODEL_SHORTLIST)
            return Rescoring(log_likelihood, _MODEL_SHORTLIST, share=min(1.0, affordable_share))
        shortlist = _WORD_SHORTLIST if offers(mechanism, ChangesWords) else math.ceil(_MOST_PAIRS / queries)
        return Rescoring(log_likelihood, shortlist, share=1.0, by_shape=_SHORTLIST_BY_SHAPE)

    def run(self, case: Case) -> Outcomes:
        """Match the queries of every size against the whole pool, and return their rivals by method."""
        is_first_copy = first_copies(case.rows["original"]) == np.arange(len(case.rows))
        places = np.arange(is_first_copy.sum())
        draws = np.random.default_rng(0).permutation(len(places)) / len(places)
        distinct = case.rows[is_first_copy].assign(place=places, draw=draws)
        share = self.queries / len(places)
        is_query = _is_query(draws, share, pool_size=places + 1)  # in the smallest pool that holds the text

        # Both sides are sorted by their text, so that their order tells the attacker nothing.
        pool = distinct.sort_values("original", kind="stable")
        queries = distinct[is_query].sort_values("rewrite", kind="stable")
        rescoring = self.rescoring(case, len(queries))
        lineup = _build_lineup(case, queries, pool, _REPLAYS_BESIDE_LIKELIHOOD if rescoring else _REPLAYS)

        columns = {}
        for method, query_rivals in _find_rivals(lineup, rescoring, queries, pool).items():
            for field in Rivals._fields:
                columns[f"{field} {method}"] = [getattr(entry, field) for entry in query_rivals]
        rows = queries[["id", "place", "draw"]].assign(**columns)
        notes = {
            "copies": np.flatnonzero(~is_first_copy).tolist(),
            **_loss_per_document(case.mechanism),
            "share": share,
            "left_out": _describe_left_out(rescoring, len(pool)),
        }
        return Outcomes(rows.sort_values("place"), notes)

    @classmethod
    def outcomes_at_size(cls, stored: StoredOutcomes) -> pd.DataFrame:
        """Return the outcomes of the texts that are queries in the pool of this size."""
        rows = stored.rows
        pool_size = _pool_size(stored)
        is_query = _is_query(rows["draw"].to_numpy(), stored.record["notes"]["share"], pool_size)
        return rows[is_query & (rows["place"] < pool_size)]

    @classmethod
    def measure(cls, stored: StoredOutcomes) -> Iterator[Measure]:
        """Yield the share that the best method links, and the most that the guarantee allows."""
        notes = stored.record["notes"]
        pool_size = _pool_size(stored)
        rows = cls.outcomes_at_size(stored)
        chance = 100 / pool_size
        results = {}
        for method in METHODS:
            if f"ties {method}" in rows:
                score = stored.bootstrap.mean(rows["id"], _credits(rows, method, pool_size))
                results[method] = MethodResult(score, Estimate.exact(chance))
        linked = measure_best_method("linked", results, METHODS, len(rows))

        limit = ceiling(notes["epsilon"], notes["delta"], pool_size)
        flags = []
        if exceeds(linked.estimate.value / 100, len(rows), limit, _FALSE_ALARMS / len(results)):
            flags.append("above_ceiling")
        not_tried = ", ".join(phrase for phrase in (linked.columns["not_tried"], notes["left_out"]) if phrase)
        yield Measure("linked", linked.estimate, {**linked.columns, "flags": flags, "not_tried": not_tried})
        yield Measure("linked_ceiling", Estimate.exact(100 * limit), {"chance": chance, "attacker": "any"})
