"""Linkage: someone who holds the originals tells which one a rewrite came from."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from dpsize_lib.attacks.attack import Attack, Case, Evidence, Measure, Outcomes, best_method
from dpsize_lib.config.base import Allowance, Count
from dpsize_lib.config.plugins import runs_model
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.disk.storage import read_embeddings
from dpsize_lib.mechanisms.protocols import ChangesWords, GivesLikelihood, Mechanism, offers
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.metrics.bootstrap import Estimate
from dpsize_lib.metrics.linking import ceiling, credit, exceeds, rivals

if TYPE_CHECKING:
    from dpsize_lib.attacks.methods.matching import Rescoring

METHODS = ("lexical", "embedding", "shape", "replay", "likelihood", "combined", "combined by shape")
_COLUMNS = ("beaten_at", "ties", "first_ties")
_REPLAYS, _REPLAYS_BESIDE_LIKELIHOOD = 4, 2
_FEWEST_QUERIES = 200
"""About this many are asked in a smaller pool too."""
_WORD_SHORTLIST, _MODEL_SHORTLIST, _MOST_PAIRS, _BY_SHAPE = 8, 4, 6_000_000, 256
_ROWS_PER_PAIR = 3
"""A model takes about as long to score a pair as to rewrite a row, so this bounds the cost of the attack."""
_FALSE_ALARMS = 1e-4
"""The chance, at one size, that a mechanism which meets its ceiling exactly is said to exceed it."""


def _by_text(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows.sort_values(column, kind="stable")


def _is_asked(draws: np.ndarray, share: float, pool: np.ndarray) -> np.ndarray:
    """Evenly among a pool's distinct texts, as the ceiling assumes. The first ones tend to have copies."""
    return draws < np.maximum(share, _FEWEST_QUERIES / pool)


def _left_out(rescoring: "Rescoring | None", pool: int) -> str:
    if not rescoring or (rescoring.share == 1 and rescoring.shortlist >= pool):
        return ""
    rest = f"on {1 - rescoring.share:.0%} of the rewrites and " * (rescoring.share < 1)
    return f"likelihood {rest}beyond {max(rescoring.shortlist, rescoring.by_shape):,} candidates"


def _loss_per_document(case: Case) -> dict[str, float]:
    stated = case.mechanism.guarantee() if case.mechanism else None
    if not stated or (stated.delta and stated.unit != "document"):  # the deltas of its parts would add up
        return {"epsilon": math.inf, "delta": 0.0}
    return {"epsilon": stated.epsilon_per_document, "delta": stated.delta}


def _pool(evidence: Evidence) -> int:
    """The distinct texts at this size."""
    sample = min(evidence.sample_rows, evidence.record["sample_rows"])
    return sample - int(np.searchsorted(evidence.record["notes"]["copies"], sample))


class Linkage(Attack):
    name = "linkage"
    knows = "All originals, the mechanism, and one rewrite at a time."
    needs = ("mechanism", "replay", "original embeddings", "embeddings")
    writes = ("place", "draw", *_COLUMNS)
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
        return bool(mechanism and runs_model(mechanism))

    def seconds(self, rows: int) -> float:
        return 2 + rows / 1500

    def model_seconds(self, rows: int, mechanism: Mechanism | None, per_rewrite: float) -> float:
        queries = min(rows, self.queries)
        pairs = (
            2 * queries * self.shortlist
            if self.shortlist
            else min(rows / _ROWS_PER_PAIR, queries * _MODEL_SHORTLIST)
        )
        return offers(mechanism, GivesLikelihood) * pairs * per_rewrite

    def rescoring(self, case: Case, queries: int) -> "Rescoring | None":
        from dpsize_lib.attacks.methods.matching import Rescoring

        if not offers(mechanism := case.mechanism, GivesLikelihood):
            return None
        if self.shortlist or not case.runs_model_per_pair:
            usual = _WORD_SHORTLIST if offers(mechanism, ChangesWords) else math.ceil(_MOST_PAIRS / queries)
            count = self.shortlist or usual
            return Rescoring(mechanism.log_likelihood, count, 1.0, by_shape=self.shortlist or _BY_SHAPE)
        share = len(case.rows) / _ROWS_PER_PAIR / (queries * _MODEL_SHORTLIST)
        return Rescoring(mechanism.log_likelihood, _MODEL_SHORTLIST, min(1.0, share))

    def run(self, case: Case) -> Outcomes:
        from dpsize_lib.attacks.methods.matching import Lineup, match

        is_first = first_copies(case.rows["original"]) == np.arange(len(case.rows))
        places = np.arange(is_first.sum())
        draws = np.random.default_rng(0).permutation(len(places)) / len(places)
        distinct, share = case.rows[is_first].assign(place=places, draw=draws), self.queries / len(places)
        pool = _by_text(distinct, "original")
        asked = _by_text(distinct[_is_asked(draws, share, places + 1)], "rewrite")
        vectors = None
        if "embeddings" in case.files:
            vectors = (
                read_embeddings(case.files["embeddings"], asked["id"]),
                read_embeddings(case.files["original embeddings"], pool["id"]),
            )
        rescoring = self.rescoring(case, len(asked))
        replays = case.replays(pool, _REPLAYS_BESIDE_LIKELIHOOD if rescoring else _REPLAYS)
        lineup = Lineup(asked["rewrite"].tolist(), pool["original"].tolist(), replays, vectors)

        places, found = pool["place"].to_numpy(), dict[str, list[Any]]()
        answers = np.argsort(places)[asked["place"]]
        for some, by_method in match(lineup, rescoring):
            for method, scores in by_method.items():
                found.setdefault(method, []).extend(
                    rivals(row, own, places, len(pool))
                    for row, own in zip(scores, answers[some], strict=True)
                )
        rows = asked[["id", "place", "draw"]].assign(
            **{
                f"{name} {method}": [one[column] for one in outcomes]
                for method, outcomes in found.items()
                for column, name in enumerate(_COLUMNS)
            }
        )
        notes = {"copies": np.flatnonzero(~is_first).tolist(), **_loss_per_document(case)}
        return Outcomes(
            rows.sort_values("place"), notes | {"share": share, "left_out": _left_out(rescoring, len(pool))}
        )

    @classmethod
    def asked(cls, evidence: Evidence) -> pd.DataFrame:
        rows, pool = evidence.rows, _pool(evidence)
        is_asked = _is_asked(rows["draw"].to_numpy(), evidence.record["notes"]["share"], np.array(pool))
        return rows[is_asked & (rows["place"] < pool)]

    @classmethod
    def measure(cls, evidence: Evidence) -> Iterator[Measure]:
        notes, pool, rows, results = evidence.record["notes"], _pool(evidence), cls.asked(evidence), {}
        for method in (method for method in METHODS if f"ties {method}" in rows):
            stored = rows[[*(f"{name} {method}" for name in _COLUMNS), "place"]].itertuples(index=False)
            credits = np.array([credit(end, ties, first, own, pool) for end, ties, first, own in stored])
            results[method] = evidence.bootstrap.mean(rows["id"], credits), Estimate.exact(100 / pool)
        linked = best_method("linked", results, METHODS, len(rows))
        limit = ceiling(notes["epsilon"], notes["delta"], pool)
        refuted = exceeds(linked.estimate.value / 100, len(rows), limit, _FALSE_ALARMS / len(results))
        skipped = ", ".join(filter(None, [linked.columns["not_tried"], notes["left_out"]]))
        further = {"flags": ["above_ceiling"] * refuted, "not_tried": skipped}
        yield Measure("linked", linked.estimate, {**linked.columns, **further})
        yield Measure(
            "linked_ceiling", Estimate.exact(100 * limit), {"chance": 100 / pool, "attacker": "any"}
        )
