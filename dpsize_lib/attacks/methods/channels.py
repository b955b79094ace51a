"""What a mechanism makes of each token: as it says itself, or as pairs of text and rewrite show."""

import numpy as np
import pandas as pd
from scipy import sparse

from dpsize_lib.mechanisms.protocols import ChangesWords
from dpsize_lib.mechanisms.words.sequences import Sequences, Vocabulary

_IN_PLACE = 0.5
"""A channel is learned in place if this share of the rewrites are as long as their texts."""
_ROUNDS, _MOST_LINKS, _FEWEST_PAIRS = 4, 3_000_000, 500


def stated_channel(mechanism: ChangesWords, vocabulary: Vocabulary, written: np.ndarray) -> sparse.csr_matrix:
    """channel[written, source], as `decode` takes it. The sources join the vocabulary."""
    near = mechanism.sources(vocabulary.tokens[written])
    codes, distinct = pd.factorize(near.ravel())
    before, after = vocabulary.number(distinct)[codes], np.repeat(written, near.shape[1])
    width = len(vocabulary)
    masked = np.arange(width)  # any token may be behind a mask
    after, before = np.divmod(pd.unique(np.append(after.astype(np.int64) * width + before, masked)), width)
    chances = np.exp(mechanism.log_channel(vocabulary.tokens, before, after))
    possible = chances > 0
    return sparse.csr_matrix((chances[possible], (after[possible], before[possible])), shape=(width, width))


def learned_channel(texts: Sequences, rewrites: Sequences, width: int) -> sparse.csr_matrix | None:
    """The same from counts, or None if the mechanism does not leave tokens in their places."""
    alike = np.flatnonzero(texts.lengths == rewrites.lengths)
    before, after = texts.take(alike).numbers, rewrites.take(alike).numbers
    if len(alike) < _IN_PLACE * len(texts) or not len(before):
        return None
    counts = sparse.csr_matrix((np.ones(len(before)), (after, before)), shape=(width, width))
    counts += sparse.identity(width) * (before == after).mean()  # what a token that was never seen does
    return (counts @ sparse.diags(1 / (np.bincount(before, minlength=width) + 1))).tocsr()


def _translations(texts: Sequences, rewrites: Sequences, width: int) -> sparse.csr_matrix | None:
    """table[written, source], by IBM's model 1. The last row is for words that come from no written one."""
    edges = rewrites.edges + np.arange(len(rewrites) + 1)
    padded = Sequences(np.insert(rewrites.numbers, rewrites.edges[:-1], width), edges)
    used = np.flatnonzero(np.cumsum(texts.lengths * padded.lengths) <= _MOST_LINKS)
    if len(used) < min(len(texts), _FEWEST_PAIRS):
        return None
    texts = texts.take(used)
    links = padded.take(used[texts.rows])  # for each original word, all that may explain it
    word, every = links.rows, np.arange(width, dtype=np.int64)
    keys = np.append(links.numbers.astype(np.int64) * width + texts.numbers[word], every * width + every)
    codes, pairs = pd.factorize(keys)
    written, source = np.divmod(pairs, width)
    link, copying = codes[: len(word)], (written == source).astype(float)
    chances = 1 + copying
    for _ in range(_ROUNDS):
        shares = chances[link] / np.bincount(word, chances[link])[word]
        counts = np.bincount(link, shares, len(pairs)) + copying
        chances = counts / np.bincount(written, counts)[written]
    return sparse.csr_matrix((chances, (written, source)), shape=(width + 1, width))


def translate(asked: Sequences, texts: Sequences, rewrites: Sequences, width: int) -> Sequences | None:
    """For rewrites in any word order: their likeliest original words, as many as such originals have.

    None if the texts are so long that too few pairs can be learned from.
    """
    if (table := _translations(texts, rewrites, width)) is None:
        return None
    design = np.column_stack([np.ones(len(texts)), rewrites.lengths])
    base, slope = np.linalg.lstsq(design, texts.lengths)[0]
    wanted = np.rint(base + slope * asked.lengths).clip(0, texts.lengths.max()).astype(int)
    guesses = []
    for tokens, count in zip(asked.split(), wanted, strict=True):
        rows = table[np.append(tokens, width)]
        votes = np.bincount(rows.indices, rows.data, width)
        best = np.argpartition(-votes, min(count, width - 1))[:count]
        guesses.append(best[votes[best] > 0])
    return Sequences(np.concatenate(guesses), np.cumsum([0, *map(len, guesses)]))
