"""The ways to score how well a candidate original fits a rewrite: by words, spelling, shape or embedding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from dpsize_lib.attacks.methods.terms import damped, rarity, row_norms, spellings, tf_idf
from dpsize_lib.mechanisms.text.sequences import Sequences, Vocabulary
from dpsize_lib.mechanisms.text.tokens import PUNCTUATION

_CANDIDATES_AT_ONCE = 10_000
_MASK_NUMBER = 0
"""The number that every vocabulary gives to the mask."""

Scorer = Callable[[slice], np.ndarray]
"""A scorer takes a batch of the rewrites, and returns scores[rewrite, candidate]."""


class Embeddings(NamedTuple):
    """The unit vectors of a lineup's texts."""

    rewrites: np.ndarray
    candidates: np.ndarray


@dataclass(frozen=True)
class Lineup:
    """All that an attacker sees: rewrites, and candidates for their originals. Their order plays no part."""

    rewrites: list[str]
    candidates: list[str]
    replays: Sequence[list[str]] = ()
    """Each list is a fresh rewrite of all the candidates."""
    embeddings: Embeddings | None = None


def _sum_of(scorers: Sequence[Scorer]) -> Scorer:
    """Return a scorer that adds up these scorers, in their order."""

    def score(batch: slice) -> np.ndarray:
        total = scorers[0](batch)
        for scorer in scorers[1:]:
            total = total + scorer(batch)
        return total

    return score


def _equality(rewrites: Sequence[object], candidates: Sequence[object]) -> Scorer:
    """Return a scorer that gives 1 where the rewrite's value equals the candidate's, and otherwise 0."""
    codes, _ = pd.factorize(np.array([*rewrites, *candidates], dtype=object))
    rewrite_codes, candidate_codes = np.split(codes.astype(np.int32), [len(rewrites)])
    return lambda batch: (rewrite_codes[batch, None] == candidate_codes).view(np.int8)


def _word_cosine(rewrite_counts: sparse.csr_matrix, candidate_counts: sparse.csr_matrix) -> Scorer:
    """Return a scorer that gives the cosine of the texts' weighted tokens."""
    rarities = rarity(candidate_counts)
    rewrites = tf_idf(rewrite_counts, rarities)
    candidate_columns = tf_idf(candidate_counts, rarities).T.tocsr()
    return lambda batch: (rewrites[batch] @ candidate_columns).toarray()


def _spelling_cosine(
    rewrite_counts: sparse.csr_matrix, candidate_counts: sparse.csr_matrix, tokens: np.ndarray
) -> Scorer:
    """Return a scorer that gives the cosine of the texts' weighted character n-grams.

    The n-grams of all candidates would fill the memory. So those of a rewrite are turned back into weights
    of tokens, which then meet the candidates' tokens.
    """
    used = np.union1d(rewrite_counts.indices, candidate_counts.indices)
    used = np.union1d(used, [_MASK_NUMBER])  # so that there are n-grams even if all texts are empty
    candidates = damped(candidate_counts[:, used])
    ngrams_of_token = spellings(tokens[used], candidates)
    tokens_of_ngram = ngrams_of_token.T.tocsr()

    norms = []
    for start in range(0, candidates.shape[0], _CANDIDATES_AT_ONCE):
        norms.append(row_norms(candidates[start : start + _CANDIDATES_AT_ONCE] @ ngrams_of_token))
    candidates = sparse.diags(1 / np.concatenate(norms)) @ candidates
    rewrites = damped(rewrite_counts[:, used]) @ ngrams_of_token
    rewrites = sparse.diags(1 / row_norms(rewrites)) @ rewrites

    def score(batch: slice) -> np.ndarray:
        token_weights = (rewrites[batch] @ tokens_of_ngram).T.toarray(order="C")
        return (candidates @ token_weights).T

    return score


def _outlines(texts: Sequences, symbols: np.ndarray) -> list[bytes]:
    """Return each text with each token replaced by its symbol, in a form that can be compared."""
    return [outline.tobytes() for outline in Sequences(symbols[texts.numbers], texts.edges).split()]


def _shape(
    rewrites: Sequences, candidates: Sequences, replays: Sequence[Sequences], tokens: np.ndarray
) -> Scorer:
    """Return a scorer that gives a point each for the same length, punctuation, and places of masks."""
    # A punctuation mark has a symbol of its own, and any other token a 1. The second set gives the mask a 0.
    punctuation = np.array([ord(token) if token in PUNCTUATION else 1 for token in tokens], dtype=np.int16)
    with_masks = punctuation.copy()
    with_masks[_MASK_NUMBER] = 0
    if replays:
        expected_masks = _outlines(replays[0], with_masks)
    else:
        # With no way to run the mechanism, numbers, addresses and symbols are taken to be what it masks.
        is_kept = np.array([token.isalpha() or token in PUNCTUATION for token in tokens])
        expected_masks = _outlines(candidates, np.where(is_kept, with_masks, 0))
    same_length = _equality(rewrites.lengths.tolist(), candidates.lengths.tolist())
    same_punctuation = _equality(_outlines(rewrites, punctuation), _outlines(candidates, punctuation))
    same_masks = _equality(_outlines(rewrites, with_masks), expected_masks)
    return _sum_of([same_length, same_punctuation, same_masks])


def build_scorers(lineup: Lineup) -> dict[str, Scorer]:
    """Return the scorer of each method that the lineup has the means for."""
    vocabulary = Vocabulary()
    rewrites = vocabulary.encode(lineup.rewrites)
    candidates = vocabulary.encode(lineup.candidates)
    replays = [vocabulary.encode(texts) for texts in lineup.replays]
    tokens = vocabulary.tokens
    rewrite_counts = rewrites.counts(len(tokens))
    candidate_counts = candidates.counts(len(tokens))

    words = _word_cosine(rewrite_counts, candidate_counts)
    spelling = _spelling_cosine(rewrite_counts, candidate_counts, tokens)
    is_copy = _equality(lineup.rewrites, lineup.candidates)
    scorers = {
        "lexical": _sum_of([words, spelling, is_copy]),
        "shape": _shape(rewrites, candidates, replays, tokens),
    }
    embeddings = lineup.embeddings
    if embeddings is not None:
        scorers["embedding"] = lambda batch: embeddings.rewrites[batch] @ embeddings.candidates.T
    if replays:
        replay_counts = replays[0].counts(len(tokens))
        for replay in replays[1:]:
            replay_counts = replay_counts + replay.counts(len(tokens))
        words_of_replays = _word_cosine(rewrite_counts, replay_counts)
        equals_replay = [_equality(lineup.rewrites, texts) for texts in lineup.replays]
        scorers["replay"] = _sum_of([words_of_replays, *equals_replay])
    return scorers
