"""Linkage by an attacker who holds all originals, all rewrites and the kept columns.

The kept values tell which group of rows a rewrite is from. Within a group each original has exactly one
rewrite, so a rewrite that fits one original well rules that one out for the others.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dpsize_lib.analysis.lengths import length_groups
from dpsize_lib.attacks.attack import Case
from dpsize_lib.attacks.linkage import Linkage
from dpsize_lib.attacks.methods.matching import Lineup, Rescoring, match
from dpsize_lib.disk.storage import read_embeddings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.inspection.readings import distinct_texts, group_reading, reading_of
from dpsize_lib.mechanisms.protocols import ChangesWords, GivesLikelihood, offers
from dpsize_lib.metrics.attackers import Attack, strongest
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate
from dpsize_lib.verdict.evidence import Reading

_ROUNDS, _FLOOR = 50, 1e-20
_SHARPNESS = 3
"""A standard score counts as this much log-likelihood."""
_PAIRS_AT_ONCE, _REPLAYS = 1_000_000, 4


def one_to_one(logs: np.ndarray) -> np.ndarray:
    """Approximate the chance of each pairing, given that rows and columns pair off, by Sinkhorn's scaling."""
    best = logs.max(axis=1, keepdims=True)
    weights = np.exp(logs - np.where(np.isfinite(best), best, 0), dtype=np.float64).clip(min=_FLOOR)
    columns = np.ones(weights.shape[1])
    for _ in range(_ROUNDS):
        rows = 1 / (weights @ columns)
        columns = 1 / (rows @ weights)
    weights *= columns
    return weights


def _credits(scores: np.ndarray, first_row: int = 0) -> np.ndarray:
    """Return each rewrite's chance of being linked, with ties broken at random. Row i is of column i."""
    is_best = scores == scores.max(axis=1, keepdims=True)
    rows = np.arange(len(scores))
    return is_best[rows, first_row + rows] / is_best.sum(axis=1)


def _all_likelihoods(mechanism: GivesLikelihood, lineup: Lineup) -> np.ndarray:
    codes, distinct = pd.factorize(np.array(lineup.rewrites, dtype=object))
    candidates, parts = lineup.candidates, []
    for rewrites in np.array_split(distinct, 1 + len(distinct) * len(candidates) // _PAIRS_AT_ONCE):
        logs = mechanism.log_likelihood(candidates * len(rewrites), rewrites.repeat(len(candidates)).tolist())
        logs = np.asarray(logs, dtype=float)
        if logs.shape != (len(rewrites) * len(candidates),) or np.isnan(logs).any():
            raise DpsizeError("log_likelihood() must return one number for each pair, and no NaN.")
        parts.append(logs.reshape(len(rewrites), len(candidates)))
    return np.vstack(parts)[codes].round(9)


def _attack_group(lineup: Lineup, rescoring: Rescoring | None, exact: GivesLikelihood | None) -> pd.DataFrame:
    """Return each rewrite's credit under each method."""
    parts, combined, similar = [], list[np.ndarray](), list[np.ndarray]()
    for some, scores in match(lineup, rescoring):
        parts.append(pd.DataFrame({method: _credits(one, some.start) for method, one in scores.items()}))
        combined.append(scores["combined"])
        # The combined score is scaled for each rewrite, which hides that some fit their best far better.
        similar.append(
            np.sum(
                [scores[method] for method in ("lexical", "embedding", "replay") if method in scores], axis=0
            )
        )
    credits = pd.concat(parts, ignore_index=True)
    for method, rows in {"combined": combined, "similarity": similar}.items():
        sums = np.vstack(rows)
        credits[f"one to one by {method}"] = _credits(one_to_one(_SHARPNESS * sums / max(sums.std(), 1e-6)))
    if exact:
        logs = _all_likelihoods(exact, lineup)
        credits["likelihood"] = _credits(logs)
        credits["one to one by likelihood"] = _credits(one_to_one(logs))
    return credits


def _attacked_rows(rows: pd.DataFrame, groups: pd.Series, block: int) -> pd.DataFrame:
    """Return the rows to attack. A random block of a large group stands for it, with a `weight` above 1."""
    rows = rows.assign(group=groups)[distinct_texts(rows["original"], groups)]
    rows = rows.sample(frac=1, random_state=0)
    sizes = rows.groupby("group")["id"].transform("size")
    rows = rows.assign(weight=(sizes / block).clip(lower=1))
    return rows.groupby("group").head(block).reset_index(drop=True)


def _credits_by_method(case: Case, attack: Linkage, rows: pd.DataFrame) -> pd.DataFrame:
    mechanism, exact = case.mechanism, None
    if offers(mechanism, GivesLikelihood) and not case.runs_model_per_pair:
        exact = None if offers(mechanism, ChangesWords) else mechanism
    rescoring = None if exact else attack.rescoring(case, len(rows))
    replays = case.replays(rows, _REPLAYS)
    vectors = [
        read_embeddings(case.files[need], rows["id"])
        for need in ("embeddings", "original embeddings")
        if need in case.files
    ]
    parts = []
    for _, group in rows[rows.duplicated("group", keep=False)].groupby("group"):
        lineup = Lineup(
            group["rewrite"].tolist(),
            group["original"].tolist(),
            [[replay[row] for row in group.index] for replay in replays],
            (vectors[0][group.index], vectors[1][group.index]) if vectors else None,
        )
        parts.append(_attack_group(lineup, rescoring, exact).set_axis(group.index))
    credits = pd.concat(parts) if parts else pd.DataFrame(columns=["columns"], dtype=float)
    return credits.reindex(rows.index, fill_value=1.0)  # a row that is alone in its group is linked


def _measure(rows: pd.DataFrame, credits: pd.DataFrame, bootstrap: Bootstrap) -> Reading:
    """Return the best method's share. Blocks make linking easier, so they only count for the upper end."""
    weights = rows["weight"].to_numpy()
    attacks = {
        method: Attack(
            bootstrap.ratio(rows["id"], weights * credits[method].to_numpy(), weights), Estimate.exact(0)
        )
        for method in credits
    }
    reading = reading_of(strongest(attacks)[1].score)
    if (weights == 1).all():
        return reading
    certain = 100 * credits[weights == 1].sum().max() / weights.sum()
    return Reading(certain, certain, reading.high, is_sampled=False)


def link_file(case: Case, attack: Linkage, groups: pd.Series, bootstrap: Bootstrap) -> Iterator[Reading]:
    """Yield the share of the distinct texts that are linked: of all, and then within each group of lengths.

    `groups` numbers each row's combination of kept values.
    """
    rows = _attacked_rows(case.rows, groups, attack.block)
    if rows.empty:
        return
    credits = _credits_by_method(case, attack, rows)
    yield _measure(rows, credits, bootstrap)
    lengths = length_groups(rows.rename(columns={"original": "text"})).to_numpy()
    if len(set(lengths)) > 1:
        for name, some in rows.groupby(lengths):
            yield group_reading(_measure(some, credits.loc[some.index], bootstrap), name, len(some))
