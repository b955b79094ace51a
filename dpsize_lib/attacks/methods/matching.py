"""Scores for how well each candidate original fits each rewrite."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from dpsize_lib.attacks.methods.terms import damped, lengths, rarity, spellings, weighted
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.text.tokens import PUNCTUATION
from dpsize_lib.mechanisms.words.sequences import Sequences, Vocabulary

_QUERIES_AT_ONCE, _CANDIDATES_AT_ONCE = 512, 10_000
_CELLS_AT_ONCE = 8_000_000
_ABOVE_ALL = 1e4
"""More than any sum of standard scores."""

Scorer = Callable[[slice], np.ndarray]
"""From some of the rewrites to a row of scores for each, with a column per candidate."""


@dataclass(frozen=True)
class Lineup:
    """Rewrites and candidates are each sorted by their text, so their order tells nothing."""

    rewrites: list[str]
    candidates: list[str]
    replays: Sequence[list[str]] = ()
    """Each is a fresh rewrite of all the candidates."""
    vectors: tuple[np.ndarray, np.ndarray] | None = None
    """Of the rewrites and of the candidates."""


@dataclass(frozen=True)
class Rescoring:
    log_likelihood: Callable[[Sequence[str], Sequence[str]], np.ndarray]
    shortlist: int
    """Candidates per rewrite, by the combined score."""
    share: float
    """Of the rewrites. The most doubtful ones are taken."""
    by_shape: int = 1
    """Further candidates, of the same shape."""


def _same(rewrites: Sequence[object], candidates: Sequence[object]) -> Scorer:
    codes = pd.factorize(np.array([*rewrites, *candidates], dtype=object))[0].astype(np.int32)
    asked, pool = np.split(codes, [len(rewrites)])
    return lambda some: asked[some, None] == pool


def _cosines(rewrites: sparse.csr_matrix, candidates: sparse.csr_matrix) -> Scorer:
    weights = rarity(candidates)
    asked, pool = weighted(rewrites, weights), weighted(candidates, weights).T.tocsr()
    return lambda some: (asked[some] @ pool).toarray()


def _spelling_cosines(
    rewrites: sparse.csr_matrix, candidates: sparse.csr_matrix, tokens: np.ndarray
) -> Scorer:
    used = np.union1d(np.union1d(rewrites.indices, candidates.indices), [0])
    asked, pool = damped(rewrites[:, used]), damped(candidates[:, used])
    grams = spellings(tokens[used], pool)
    starts = range(0, pool.shape[0], _CANDIDATES_AT_ONCE)
    scale = np.concatenate([lengths(pool[at : at + _CANDIDATES_AT_ONCE] @ grams) for at in starts])
    asked, pool, back = asked @ grams, sparse.diags(1 / scale) @ pool, grams.T.tocsr()
    asked = sparse.diags(1 / lengths(asked)) @ asked
    return lambda some: (pool @ (asked[some] @ back).T.toarray(order="C")).T


def _outlines(texts: Sequences, kinds: np.ndarray) -> list[bytes]:
    return [row.tobytes() for row in Sequences(kinds[texts.numbers], texts.edges).split()]


def _shapes(
    rewrites: Sequences, candidates: Sequences, replay: Sequences | None, tokens: np.ndarray
) -> Scorer:
    """A point for the number of tokens, one for the punctuation, and one for the places of the masks."""
    marks = np.array([ord(token) if token in PUNCTUATION else 1 for token in tokens], dtype=np.int16)
    masks = marks * (np.arange(len(tokens)) > 0)
    # With no way to run the mechanism, numbers, addresses and symbols are taken to be what it masks.
    guessed = masks * np.array([token.isalpha() or token in PUNCTUATION for token in tokens])
    masked = _outlines(candidates, guessed) if replay is None else _outlines(replay, masks)
    levels = [
        _same(rewrites.lengths.tolist(), candidates.lengths.tolist()),
        _same(_outlines(rewrites, marks), _outlines(candidates, marks)),
        _same(_outlines(rewrites, masks), masked),
    ]
    return lambda some: sum((level(some).view(np.int8) for level in levels), np.zeros(1, np.int8))


def _scorers(lineup: Lineup) -> dict[str, Scorer]:
    vocabulary = Vocabulary()
    sides = [vocabulary.encode(texts) for texts in (lineup.rewrites, lineup.candidates, *lineup.replays)]
    tokens = vocabulary.tokens
    asked, pool, *replayed = (side.counts(len(tokens)) for side in sides)
    words, grams = _cosines(asked, pool), _spelling_cosines(asked, pool, tokens)
    copied = _same(lineup.rewrites, lineup.candidates)
    found: dict[str, Scorer] = {
        "lexical": lambda some: words(some) + grams(some) + copied(some),
        "shape": _shapes(sides[0], sides[1], sides[2] if replayed else None, tokens),
    }
    if vectors := lineup.vectors:
        found["embedding"] = lambda some: vectors[0][some] @ vectors[1].T
    if replayed:
        near = _cosines(asked, sum(replayed[1:], replayed[0]))
        equal = [_same(lineup.rewrites, texts) for texts in lineup.replays]
        found["replay"] = lambda some: sum((one(some) for one in equal), near(some))
    return found


def _standard(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ij,ij->i", centred, centred) / scores.shape[1])
    return np.divide(centred, spread[:, None].clip(min=1e-6), out=centred)


def _leading(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))


def _rescored(
    scores: dict[str, np.ndarray], rewrites: list[str], lineup: Lineup, how: Rescoring
) -> np.ndarray:
    """The candidates of a short list come first, by their likelihood. Others keep the combined order."""
    found, shapes = scores["combined"].copy(), scores["shape"]
    rows = np.arange(len(found))
    if how.share < 1:
        doubt = [np.ptp(row[_leading(row, 2)]) for row in found]
        rows = np.argsort(doubt, kind="stable")[: math.ceil(how.share * len(rows))]
    short = []
    for row in rows:
        alike = np.flatnonzero(shapes[row] == shapes[row].max())
        short.append(
            np.union1d(_leading(found[row], how.shortlist), alike[_leading(found[row, alike], how.by_shape)])
        )
    rows, columns = np.repeat(rows, list(map(len, short))), np.concatenate(short)
    answer = how.log_likelihood([lineup.candidates[one] for one in columns], [rewrites[one] for one in rows])
    logs = np.asarray(answer)
    if logs.shape != rows.shape or logs.dtype.kind not in "fi" or np.isnan(logs).any():
        raise DpsizeError("log_likelihood() must return one number for each pair, and no NaN.")
    possible = logs > -np.inf
    places = np.unique(logs[possible].round(9), return_inverse=True)[1]
    found[rows[possible], columns[possible]] = _ABOVE_ALL + places
    return found


def match(
    lineup: Lineup, rescoring: Rescoring | None = None
) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
    """For some rewrites at a time, the scores of each method that applies."""
    scorers = _scorers(lineup)
    step = min(_QUERIES_AT_ONCE, math.ceil(_CELLS_AT_ONCE / len(lineup.candidates)))
    for start in range(0, len(lineup.rewrites), step):
        some = slice(start, start + step)
        scores = {name: scorer(some) for name, scorer in scorers.items()}
        combined = np.zeros(scores["shape"].shape, np.float32)
        for name in (name for name in scores if name != "shape"):
            combined += _standard(scores[name])
        scores["combined"] = combined
        scores["combined by shape"] = combined + scores["shape"] * (np.ptp(combined, axis=1)[:, None] + 1)
        if rescoring:
            scores["likelihood"] = _rescored(scores, lineup.rewrites[some], lineup, rescoring)
        yield some, scores
