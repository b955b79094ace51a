"""The likeliest original token at each place of a rewrite, by the forward-backward algorithm."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from dpsize_lib.mechanisms.words.sequences import Sequences

_STATES = 24
"""The sources that are considered for each written token."""
_DISCOUNT, _UNSEEN = 0.85, 0.1
_TOKENS_AT_ONCE, _HELD_OUT = 16_384, 500


@dataclass(frozen=True)
class Prior:
    """A bigram model with Kneser-Ney smoothing. The number after the last token's marks a text's ends."""

    frequency: np.ndarray
    novelty: np.ndarray
    """Each token's chance after one that it was never seen after."""
    spare: np.ndarray
    """What each token leaves for those."""
    pairs: pd.Index
    seen: np.ndarray

    @classmethod
    def of(cls, texts: Sequences, width: int) -> "Prior":
        stream, size = np.append(np.insert(texts.numbers, texts.edges[:-1], width), width), width + 1
        pairs, counts = np.unique(stream[:-1].astype(np.int64) * size + stream[1:], return_counts=True)
        first, second = np.divmod(pairs, size)
        totals, novelty = np.bincount(first, counts, size), np.bincount(second, minlength=size) + _UNSEEN
        spare = np.where(totals > 0, _DISCOUNT * np.bincount(first, minlength=size) / totals.clip(min=1), 1)
        seen = np.append((counts - _DISCOUNT) / totals[first], 0)
        return cls(totals + _UNSEEN, novelty / novelty.sum(), spare, pd.Index(pairs), seen)

    def steps(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The chance of each step from a row's tokens `before` to its tokens `after`."""
        keys = before[:, :, None] * len(self.spare) + after[:, None, :]
        seen = self.seen[self.pairs.get_indexer(pd.Index(keys.ravel(), copy=False))].reshape(keys.shape)
        return (seen + self.spare[before][:, :, None] * self.novelty[after][:, None, :]).astype(np.float32)


def _states(channel: sparse.csr_matrix, prior: Prior, written: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of these tokens its likeliest sources, and the chance that each comes out as it."""
    sources = np.repeat(written[:, None], _STATES, axis=1).astype(np.int64)
    chances = np.zeros(sources.shape)
    chances[:, 0] = 1  # a token with no known source stands for itself
    for row, token in enumerate(written):
        span = slice(*channel.indptr[token : token + 2])
        known, values = channel.indices[span], channel.data[span]
        best = np.argsort(-values * prior.frequency[known], kind="stable")[:_STATES]
        sources[row, : len(best)], chances[row, : len(best)] = known[best], values[best] / values[best[:1]]
    return sources, chances


def _likeliest(texts: Sequences, sources: np.ndarray, chances: np.ndarray, prior: Prior) -> np.ndarray:
    """The texts come longest first, so those that go on at each place are the first ones."""
    lengths, end = texts.lengths, np.full((len(texts), 1), len(prior.spare) - 1)
    places = [texts.edges[:-1][lengths > place] + place for place in range(lengths[0])]
    states, belief, trail = end, np.ones(end.shape), []
    for here in places:
        tokens, count = texts.numbers[here], len(here)
        steps = prior.steps(states[:count], sources[tokens])
        states, belief = sources[tokens], np.einsum("ri,rij->rj", belief[:count], steps) * chances[tokens]
        belief /= belief.sum(axis=1, keepdims=True)
        trail.append((steps, belief))
    guess, later = np.empty_like(texts.numbers), np.empty((0, _STATES))
    for here, (steps, belief) in zip(reversed(places), reversed(trail), strict=True):
        tokens, going = texts.numbers[here], len(later)
        later = np.vstack([later, prior.steps(sources[tokens[going:]], end[going : len(here)])[:, :, 0]])
        guess[here] = sources[tokens, (belief * later).argmax(axis=1)]
        later = np.einsum("rij,rj->ri", steps, later * chances[tokens])
        later /= later.sum(axis=1, keepdims=True)
    return guess


def decode(rewrites: Sequences, channel: sparse.csr_matrix, prior: Prior) -> Sequences:
    """channel[written, source] is the chance that the source comes out as the written token."""
    written, numbers = np.unique(rewrites.numbers, return_inverse=True)
    sources, chances = _states(channel, prior, written)
    order = np.argsort(-rewrites.lengths, kind="stable")
    texts = Sequences(numbers, rewrites.edges).take(order)
    groups = texts.edges[:-1] // _TOKENS_AT_ONCE
    parts = (texts.take(np.flatnonzero(groups == group)) for group in np.unique(groups))
    guess = np.concatenate([_likeliest(part, sources, chances, prior) for part in parts])
    return Sequences(guess, texts.edges).take(np.argsort(order))


def best_prior(known: Sequences, rewrites: Sequences, channel: sparse.csr_matrix) -> Prior:
    """`known` are the attacker's own texts, of which it has these rewrites, and then public ones.

    Public text helps only if it is like the corpus, so both ways are tried on some of the own texts.
    """
    own, width = len(rewrites), channel.shape[0]
    held = np.flatnonzero(known.lengths[:own] == rewrites.lengths)[: min(_HELD_OUT, own // 5)]

    def hits(end: int) -> int:
        prior = Prior.of(known.take(np.setdiff1d(np.arange(end), held)), width)
        return int((decode(rewrites.take(held), channel, prior).numbers == known.take(held).numbers).sum())

    return Prior.of(
        known.take(np.arange(max((len(known), own), key=hits) if len(held) else len(known))), width
    )
