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
from dpsize_lib.attacks.methods.matching import Rescoring, match
from dpsize_lib.attacks.methods.scorers import Embeddings, Lineup
from dpsize_lib.disk.storage import read_embeddings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.inspection.readings import distinct_texts, group_reading, reading_of
from dpsize_lib.mechanisms.protocols import ChangesWords, GivesLikelihood, offers
from dpsize_lib.metrics.attackers import ScoreWithChance, strongest
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate
from dpsize_lib.verdict.evidence import Reading

_ROUNDS = 50
_FLOOR = 1e-20
"""No pairing has less weight than this, so that the scaling never divides by zero."""
_SHARPNESS = 3
"""A standard score counts as this much log-likelihood."""
_PAIRS_AT_ONCE = 1_000_000
_REPLAYS = 4
_SIMILARITIES = ("lexical", "embedding", "replay")


def one_to_one(logs: np.ndarray) -> np.ndarray:
    """Approximate the chance of each pairing, given that rows and columns pair off, by Sinkhorn's scaling."""
    row_maxima = logs.max(axis=1, keepdims=True)
    offsets = np.where(np.isfinite(row_maxima), row_maxima, 0)
    weights = np.exp(logs - offsets, dtype=np.float64).clip(min=_FLOOR)
    column_scales = np.ones(weights.shape[1])
    for _ in range(_ROUNDS):
        row_scales = 1 / (weights @ column_scales)
        column_scales = 1 / (row_scales @ weights)
    weights *= column_scales
    return weights


def _credits(scores: np.ndarray, first_row: int = 0) -> np.ndarray:
    """Return each rewrite's chance of being linked, with ties broken at random.

    The original of the rewrite in row i is the candidate in column `first_row` + i.
    """
    is_best = scores == scores.max(axis=1, keepdims=True)
    rows = np.arange(len(scores))
    return is_best[rows, first_row + rows] / is_best.sum(axis=1)


def _one_to_one_credits(scores: np.ndarray) -> np.ndarray:
    """Return the credits of matching one to one by scores that are no log-likelihoods."""
    logs = _SHARPNESS * scores / max(scores.std(), 1e-6)
    return _credits(one_to_one(logs))


def _all_likelihoods(mechanism: GivesLikelihood, lineup: Lineup) -> np.ndarray:
    """Return logs[rewrite, candidate] for every pair. Equal rewrites are computed once."""
    codes, distinct_rewrites = pd.factorize(np.array(lineup.rewrites, dtype=object))
    candidates = lineup.candidates
    batch_count = 1 + len(distinct_rewrites) * len(candidates) // _PAIRS_AT_ONCE
    batches = []
    for rewrites in np.array_split(distinct_rewrites, batch_count):
        paired_candidates = candidates * len(rewrites)
        paired_rewrites = rewrites.repeat(len(candidates)).tolist()
        logs = np.asarray(mechanism.log_likelihood(paired_candidates, paired_rewrites), dtype=float)
        if logs.shape != (len(paired_rewrites),) or np.isnan(logs).any():
            raise DpsizeError("log_likelihood() must return one number for each pair, and no NaN.")
        batches.append(logs.reshape(len(rewrites), len(candidates)))
    return np.vstack(batches)[codes].round(9)


def _attack_group(
    lineup: Lineup, rescoring: Rescoring | None, quick_mechanism: GivesLikelihood | None
) -> pd.DataFrame:
    """Return each rewrite's credit, with a column for each method."""
    batch_credits = []
    combined = []
    similarity = []
    for batch, scores in match(lineup, rescoring):
        by_method = {method: _credits(scores[method], batch.start) for method in scores}
        batch_credits.append(pd.DataFrame(by_method))
        combined.append(scores["combined"])
        # The combined score is scaled for each rewrite, which hides that some fit their best far better.
        unscaled = [scores[method] for method in _SIMILARITIES if method in scores]
        similarity.append(np.sum(unscaled, axis=0))
    credits = pd.concat(batch_credits, ignore_index=True)
    credits["one to one by combined"] = _one_to_one_credits(np.vstack(combined))
    credits["one to one by similarity"] = _one_to_one_credits(np.vstack(similarity))
    if quick_mechanism:
        logs = _all_likelihoods(quick_mechanism, lineup)
        credits["likelihood"] = _credits(logs)
        credits["one to one by likelihood"] = _credits(one_to_one(logs))
    return credits


def _attacked_rows(rows: pd.DataFrame, groups: pd.Series, block: int) -> pd.DataFrame:
    """Return the rows to attack. A random block of a large group stands for it, with a `weight` above 1."""
    rows = rows.assign(group=groups)[distinct_texts(rows["original"], groups)]
    rows = rows.sample(frac=1, random_state=0)
    group_sizes = rows.groupby("group")["id"].transform("size")
    rows = rows.assign(weight=(group_sizes / block).clip(lower=1))
    return rows.groupby("group").head(block).reset_index(drop=True)


def _quick_mechanism(case: Case) -> GivesLikelihood | None:
    """Return the case's mechanism if its likelihood is quick enough for all pairs of a group, or None."""
    mechanism = case.mechanism
    if not offers(mechanism, GivesLikelihood):
        return None
    if case.runs_model_per_pair or offers(case.mechanism, ChangesWords):
        return None
    return mechanism


def _credits_by_method(case: Case, attack: Linkage, rows: pd.DataFrame) -> pd.DataFrame:
    """Attack each group of the rows, and return each row's credit, with a column for each method."""
    quick_mechanism = _quick_mechanism(case)
    rescoring = None if quick_mechanism else attack.rescoring(case, len(rows))
    replays = case.replays(rows, _REPLAYS)
    embeddings = None
    if "embeddings" in case.files:
        embeddings = Embeddings(
            rewrites=read_embeddings(case.files["embeddings"], rows["id"]),
            candidates=read_embeddings(case.files["original embeddings"], rows["id"]),
        )

    group_credits = []
    shares_its_group = rows.duplicated("group", keep=False)
    for _, group in rows[shares_its_group].groupby("group"):
        group_replays = []
        for replay in replays:
            group_replays.append([replay[row] for row in group.index])
        group_embeddings = None
        if embeddings is not None:
            group_embeddings = Embeddings(
                embeddings.rewrites[group.index], embeddings.candidates[group.index]
            )
        lineup = Lineup(
            group["rewrite"].tolist(), group["original"].tolist(), group_replays, group_embeddings
        )
        group_credits.append(_attack_group(lineup, rescoring, quick_mechanism).set_axis(group.index))

    credits = pd.concat(group_credits) if group_credits else pd.DataFrame(columns=["columns"], dtype=float)
    return credits.reindex(rows.index, fill_value=1.0)  # a row that is alone in its group is linked


def _measure(rows: pd.DataFrame, credits: pd.DataFrame, bootstrap: Bootstrap) -> Reading:
    """Return the best method's share. Blocks make linking easier, so they only count for the upper end."""
    weights = rows["weight"].to_numpy()
    attacks = {}
    for method in credits:
        share = bootstrap.ratio(rows["id"], weights * credits[method].to_numpy(), weights)
        attacks[method] = ScoreWithChance(share, chance=Estimate.exact(0))
    _, best = strongest(attacks)
    reading = reading_of(best.score)
    in_whole_group = weights == 1
    if in_whole_group.all():
        return reading
    surely_linked = 100 * credits[in_whole_group].sum().max() / weights.sum()
    return Reading(surely_linked, surely_linked, reading.high, is_sampled=False)


def measure_file_linkage(
    case: Case, attack: Linkage, groups: pd.Series, bootstrap: Bootstrap
) -> Iterator[Reading]:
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
        for length, length_rows in rows.groupby(lengths):
            reading = _measure(length_rows, credits.loc[length_rows.index], bootstrap)
            yield group_reading(reading, length, len(length_rows))
