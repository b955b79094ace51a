"""Matching rewrites with candidate originals: by each scorer, by all together, and by their likelihood."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dpsize_lib.attacks.methods.scorers import Lineup, build_scorers
from dpsize_lib.errors import DpsizeError

_QUERIES_AT_ONCE = 512
_CELLS_AT_ONCE = 8_000_000
_ABOVE_ALL = 1e4
"""This is more than any sum of standard scores."""


@dataclass(frozen=True)
class Rescoring:
    """The mechanism's likelihood, and the pairs of candidate and rewrite that it is computed for."""

    log_likelihood: Callable[[Sequence[str], Sequence[str]], np.ndarray]
    shortlist: int
    """How many candidates are taken for each rewrite, by their combined score."""
    share: float
    """The share of the rewrites that are rescored. The most doubtful ones are taken."""
    by_shape: int = 1
    """How many further candidates are taken from those whose shape fits best."""


def _standardize(scores: np.ndarray) -> np.ndarray:
    """Return the scores with a mean of 0 and a standard deviation of 1 in each row."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.einsum("ij,ij->i", centred, centred) / scores.shape[1])
    return np.divide(centred, deviation[:, None].clip(min=1e-6), out=centred)


def _combine(scores: dict[str, np.ndarray]) -> np.ndarray:
    """Return the sum of the standard scores of all methods but the shape."""
    combined = np.zeros(scores["shape"].shape, np.float32)
    for method, method_scores in scores.items():
        if method != "shape":
            combined += _standardize(method_scores)
    return combined


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` highest scores, in any order."""
    if count >= len(scores):
        return np.arange(len(scores))
    return np.argpartition(scores, -count)[-count:]


def _most_doubtful_rows(combined: np.ndarray, share: float) -> np.ndarray:
    """Return this share of the rows: those whose best candidate leads the next by the least."""
    if share >= 1:
        return np.arange(len(combined))
    leads = [np.ptp(scores[_highest(scores, 2)]) for scores in combined]
    return np.argsort(leads, kind="stable")[: math.ceil(share * len(combined))]


def _shortlist(combined: np.ndarray, shape: np.ndarray, rescoring: Rescoring) -> np.ndarray:
    """Return the candidates whose likelihood is computed for one rewrite, given its two rows of scores."""
    best_shaped = np.flatnonzero(shape == shape.max())
    by_shape = best_shaped[_highest(combined[best_shaped], rescoring.by_shape)]
    return np.union1d(_highest(combined, rescoring.shortlist), by_shape)


def _rescore(
    scores: dict[str, np.ndarray], rewrites: list[str], candidates: list[str], rescoring: Rescoring
) -> np.ndarray:
    """Return scores that put the shortlist first, by likelihood. Other candidates keep the combined order."""
    combined = scores["combined"]
    doubtful_rows = _most_doubtful_rows(combined, rescoring.share)
    shortlists = [_shortlist(combined[row], scores["shape"][row], rescoring) for row in doubtful_rows]
    rows = np.repeat(doubtful_rows, list(map(len, shortlists)))
    columns = np.concatenate(shortlists)

    paired_candidates = [candidates[column] for column in columns]
    paired_rewrites = [rewrites[row] for row in rows]
    logs = np.asarray(rescoring.log_likelihood(paired_candidates, paired_rewrites))
    if logs.shape != rows.shape or logs.dtype.kind not in "fi" or np.isnan(logs).any():
        raise DpsizeError("log_likelihood() must return one number for each pair, and no NaN.")

    possible = logs > -np.inf
    _, ranks = np.unique(logs[possible].round(9), return_inverse=True)
    rescored = combined.copy()
    rescored[rows[possible], columns[possible]] = _ABOVE_ALL + ranks
    return rescored


def match(
    lineup: Lineup, rescoring: Rescoring | None = None
) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
    """Yield each batch of the rewrites, with scores[rewrite, candidate] for each method that applies."""
    scorers = build_scorers(lineup)
    batch_size = min(_QUERIES_AT_ONCE, math.ceil(_CELLS_AT_ONCE / len(lineup.candidates)))
    for start in range(0, len(lineup.rewrites), batch_size):
        batch = slice(start, start + batch_size)
        scores = {method: scorer(batch) for method, scorer in scorers.items()}
        combined = _combine(scores)
        scores["combined"] = combined
        shape_point = np.ptp(combined, axis=1)[:, None] + 1  # which outweighs any lead in the combined score
        scores["combined by shape"] = combined + scores["shape"] * shape_point
        if rescoring:
            scores["likelihood"] = _rescore(scores, lineup.rewrites[batch], lineup.candidates, rescoring)
        yield batch, scores
