"""The likeliest original token at each place of a rewrite, by the forward-backward algorithm."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from dpsize_lib.mechanisms.text.sequences import Sequences

_STATES = 24
"""How many sources are considered for each written token."""
_DISCOUNT = 0.85
_UNSEEN = 0.1
"""The count that every token is granted, so that none is impossible."""
_TOKENS_AT_ONCE = 16_384
_HELD_OUT = 500


@dataclass(frozen=True)
class Prior:
    """A bigram model with Kneser-Ney smoothing. The number after the last token's marks a text's ends."""

    frequency: np.ndarray
    """How often each token was seen."""
    novelty: np.ndarray
    """Each token's chance after one that it was never seen after."""
    spare: np.ndarray
    """The chance that each token leaves for such novel successors."""
    bigrams: pd.Index
    """The bigrams that were seen, each as first * (tokens + 1) + second."""
    bigram_chances: np.ndarray
    """The discounted chance of each of those, and then a 0, which the index -1 of an unseen bigram finds."""

    @classmethod
    def fit(cls, texts: Sequences, width: int) -> "Prior":
        """Return the model of these texts, whose tokens are numbered below `width`."""
        boundary = width
        size = width + 1
        stream = np.insert(texts.numbers, texts.edges[:-1], boundary)
        stream = np.append(stream, boundary)
        bigrams, counts = np.unique(stream[:-1].astype(np.int64) * size + stream[1:], return_counts=True)
        first, second = np.divmod(bigrams, size)

        totals = np.bincount(first, counts, size)
        successors = np.bincount(first, minlength=size)
        predecessors = np.bincount(second, minlength=size) + _UNSEEN
        return cls(
            frequency=totals + _UNSEEN,
            novelty=predecessors / predecessors.sum(),
            spare=np.where(totals > 0, _DISCOUNT * successors / totals.clip(min=1), 1),
            bigrams=pd.Index(bigrams),
            bigram_chances=np.append((counts - _DISCOUNT) / totals[first], 0),
        )

    @property
    def boundary(self) -> int:
        """The number that stands before and after each text."""
        return len(self.spare) - 1

    def steps(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return chances[row, i, j] of the step from the token before[row, i] to the token after[row, j]."""
        keys = before[:, :, None] * len(self.spare) + after[:, None, :]
        bigrams = self.bigrams.get_indexer(pd.Index(keys.ravel(), copy=False))
        seen = self.bigram_chances[bigrams].reshape(keys.shape)
        novel = self.spare[before][:, :, None] * self.novelty[after][:, None, :]
        return (seen + novel).astype(np.float32)


class _States(NamedTuple):
    """A row for each written token, with its likeliest sources and the chance that each comes out as it."""

    sources: np.ndarray
    chances: np.ndarray


class _Place(NamedTuple):
    """What the forward pass knows at one place, with a row for each text that is long enough to have it."""

    positions: np.ndarray
    """Where the tokens of this place stand among the tokens of all texts."""
    steps: np.ndarray
    """The prior's chance of each step from a state of the place before to a state of this one."""
    belief: np.ndarray
    """The chance of each state, given the written tokens up to here."""


def _find_states(channel: sparse.csr_matrix, prior: Prior, written: np.ndarray) -> _States:
    """Return the states of these written tokens. A token with no known source stands for itself."""
    sources = np.repeat(written[:, None], _STATES, axis=1).astype(np.int64)
    chances = np.zeros(sources.shape)
    chances[:, 0] = 1
    for row, token in enumerate(written):
        entries = slice(channel.indptr[token], channel.indptr[token + 1])
        token_sources = channel.indices[entries]
        token_chances = channel.data[entries]
        likeliest = np.argsort(-token_chances * prior.frequency[token_sources], kind="stable")[:_STATES]
        sources[row, : len(likeliest)] = token_sources[likeliest]
        chances[row, : len(likeliest)] = token_chances[likeliest] / token_chances[likeliest[:1]]
    return _States(sources, chances)


def _pass_forward(texts: Sequences, states: _States, prior: Prior) -> list[_Place]:
    """Return the belief at each place. The texts come longest first, so the first ones go on longest."""
    lengths = texts.lengths
    previous_sources = np.full((len(texts), 1), prior.boundary)
    belief = np.ones(previous_sources.shape)
    places = []
    for offset in range(lengths[0]):
        positions = texts.edges[:-1][lengths > offset] + offset
        tokens = texts.numbers[positions]
        sources = states.sources[tokens]
        steps = prior.steps(previous_sources[: len(tokens)], sources)
        belief = np.einsum("ri,rij->rj", belief[: len(tokens)], steps) * states.chances[tokens]
        belief /= belief.sum(axis=1, keepdims=True)
        places.append(_Place(positions, steps, belief))
        previous_sources = sources
    return places


def _likeliest_sources(texts: Sequences, states: _States, prior: Prior) -> np.ndarray:
    """Return the likeliest source of each token, given its whole text. The texts come longest first."""
    guess = np.empty_like(texts.numbers)
    # For each text and state, this is the chance of all that is written after the present place.
    rest = np.empty((0, _STATES))
    for place in reversed(_pass_forward(texts, states, prior)):
        tokens = texts.numbers[place.positions]
        last_tokens = tokens[len(rest) :]  # of the texts that end here
        ends = np.full((len(last_tokens), 1), prior.boundary)
        steps_to_end = prior.steps(states.sources[last_tokens], ends)[:, :, 0]
        rest = np.vstack([rest, steps_to_end])
        likeliest_state = (place.belief * rest).argmax(axis=1)
        guess[place.positions] = states.sources[tokens, likeliest_state]
        rest = np.einsum("rij,rj->ri", place.steps, rest * states.chances[tokens])
        rest /= rest.sum(axis=1, keepdims=True)
    return guess


def decode(rewrites: Sequences, channel: sparse.csr_matrix, prior: Prior) -> Sequences:
    """Return the likeliest original token at each place of the rewrites.

    channel[written, source] is the chance that the source comes out as the written token.
    """
    written, state_rows = np.unique(rewrites.numbers, return_inverse=True)
    states = _find_states(channel, prior, written)
    longest_first = np.argsort(-rewrites.lengths, kind="stable")
    texts = Sequences(state_rows, rewrites.edges).take(longest_first)
    batch_of_text = texts.edges[:-1] // _TOKENS_AT_ONCE
    guesses = []
    for batch in np.unique(batch_of_text):
        batch_texts = texts.take(np.flatnonzero(batch_of_text == batch))
        guesses.append(_likeliest_sources(batch_texts, states, prior))
    return Sequences(np.concatenate(guesses), texts.edges).take(np.argsort(longest_first))


def best_prior(known: Sequences, rewrites: Sequences, channel: sparse.csr_matrix) -> Prior:
    """Return the prior of all `known` texts, or of the attacker's own alone if that decodes better.

    `known` are the attacker's own texts, of which it has these rewrites, and then public ones. Public text
    helps only if it is like the corpus, so both ways are tried on some of the attacker's own texts.
    """
    corpus_texts = len(rewrites)
    width = channel.shape[0]
    same_length = np.flatnonzero(known.lengths[:corpus_texts] == rewrites.lengths)
    held_out = same_length[: min(_HELD_OUT, corpus_texts // 5)]

    def count_hits(text_count: int) -> int:
        """Return how many held-out tokens are decoded rightly under a prior of the first known texts."""
        training_rows = np.setdiff1d(np.arange(text_count), held_out)
        prior = Prior.fit(known.take(training_rows), width)
        guess = decode(rewrites.take(held_out), channel, prior)
        return int((guess.numbers == known.take(held_out).numbers).sum())

    if len(held_out) and count_hits(corpus_texts) > count_hits(len(known)):
        return Prior.fit(known.take(np.arange(corpus_texts)), width)
    return Prior.fit(known, width)
