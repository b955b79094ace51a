"""What a mechanism makes of each token: as it says itself, or as pairs of text and rewrite show.

A channel is a matrix: channel[written, source] is the chance that the source token comes out as the written
one. `width` is the size of the vocabulary, and a pair of tokens has the key written * width + source.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from dpsize_lib.mechanisms.protocols import ChangesWords
from dpsize_lib.mechanisms.text.sequences import Sequences, Vocabulary

_IN_PLACE = 0.5
"""A channel is learned in place if this share of the rewrites are as long as their texts."""
_ROUNDS = 4
_MOST_LINKS = 3_000_000
"""A link joins a word of an original to a word of its rewrite. At most this many are learned from."""
_FEWEST_PAIRS = 500


def stated_channel(mechanism: ChangesWords, vocabulary: Vocabulary, tokens: np.ndarray) -> sparse.csr_matrix:
    """Return the channel that the mechanism states for these written tokens.

    Their likeliest sources join the vocabulary.
    """
    source_words = mechanism.sources(vocabulary.tokens[tokens])
    codes, distinct_words = pd.factorize(source_words.ravel())
    sources = vocabulary.number(distinct_words)[codes]
    written = np.repeat(tokens, source_words.shape[1])

    width = len(vocabulary)
    keys = written.astype(np.int64) * width + sources
    mask_keys = np.arange(width)  # any token may be behind the mask, whose number is 0
    written, sources = np.divmod(pd.unique(np.append(keys, mask_keys)), width)
    chances = np.exp(mechanism.log_channel(vocabulary.tokens, sources, written))
    possible = chances > 0
    cells = (written[possible], sources[possible])
    return sparse.csr_matrix((chances[possible], cells), shape=(width, width))


def learned_channel(originals: Sequences, rewrites: Sequences, width: int) -> sparse.csr_matrix | None:
    """Return the channel that counting shows, or None if the mechanism moves tokens out of their places."""
    same_length = np.flatnonzero(originals.lengths == rewrites.lengths)
    sources = originals.take(same_length).numbers
    written = rewrites.take(same_length).numbers
    if len(same_length) < _IN_PLACE * len(originals) or not len(sources):
        return None
    counts = sparse.csr_matrix((np.ones(len(sources)), (written, sources)), shape=(width, width))
    share_unchanged = (sources == written).mean()
    counts += sparse.identity(width) * share_unchanged  # what a token that was never seen does
    source_totals = np.bincount(sources, minlength=width) + 1
    return (counts @ sparse.diags(1 / source_totals)).tocsr()


def _with_null_word(texts: Sequences, null_word: int) -> Sequences:
    """Return the texts with the null word in front of each."""
    numbers = np.insert(texts.numbers, texts.edges[:-1], null_word)
    return Sequences(numbers, texts.edges + np.arange(len(texts) + 1))


def _translation_table(originals: Sequences, rewrites: Sequences, width: int) -> sparse.csr_matrix | None:
    """Return table[written, source] by IBM's model 1, or None if too few pairs fit into the links allowed.

    The last row is that of the null word, which explains the words that come from no written one.
    """
    rewrites = _with_null_word(rewrites, width)
    used_rows = np.flatnonzero(np.cumsum(originals.lengths * rewrites.lengths) <= _MOST_LINKS)
    if len(used_rows) < min(len(originals), _FEWEST_PAIRS):
        return None
    originals = originals.take(used_rows)
    links = rewrites.take(used_rows[originals.rows])  # for each original word, all that may explain it
    word_of_link = links.rows

    link_keys = links.numbers.astype(np.int64) * width + originals.numbers[word_of_link]
    all_tokens = np.arange(width, dtype=np.int64)
    copy_keys = all_tokens * width + all_tokens
    codes, keys = pd.factorize(np.append(link_keys, copy_keys))
    cell_of_link = codes[: len(link_keys)]
    written, sources = np.divmod(keys, width)

    # Each token starts with one count for standing for itself.
    copy_counts = (written == sources).astype(float)
    chances = 1 + copy_counts
    for _ in range(_ROUNDS):
        link_chances = chances[cell_of_link]
        link_shares = link_chances / np.bincount(word_of_link, link_chances)[word_of_link]
        counts = np.bincount(cell_of_link, link_shares, len(keys)) + copy_counts
        chances = counts / np.bincount(written, counts)[written]
    return sparse.csr_matrix((chances, (written, sources)), shape=(width + 1, width))


def _original_lengths(
    rewrites: Sequences, known_originals: Sequences, known_rewrites: Sequences
) -> np.ndarray:
    """Predict the length of each rewrite's original, by a line through the lengths of the known pairs."""
    design = np.column_stack([np.ones(len(known_originals)), known_rewrites.lengths])
    intercept, slope = np.linalg.lstsq(design, known_originals.lengths)[0]
    lengths = np.rint(intercept + slope * rewrites.lengths)
    return lengths.clip(0, known_originals.lengths.max()).astype(int)


def translate(
    rewrites: Sequences, known_originals: Sequences, known_rewrites: Sequences, width: int
) -> Sequences | None:
    """Return the likeliest original words of rewrites in any word order, as many as such originals have.

    Return None if the known texts are so long that too few pairs can be learned from.
    """
    table = _translation_table(known_originals, known_rewrites, width)
    if table is None:
        return None
    lengths = _original_lengths(rewrites, known_originals, known_rewrites)
    guesses = []
    for tokens, length in zip(rewrites.split(), lengths, strict=True):
        translations = table[np.append(tokens, width)]
        votes = np.bincount(translations.indices, translations.data, width)
        likeliest = np.argpartition(-votes, min(length, width - 1))[:length]
        guesses.append(likeliest[votes[likeliest] > 0])
    edges = np.cumsum([0, *map(len, guesses)])
    return Sequences(np.concatenate(guesses), edges)
