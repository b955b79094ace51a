"""The likelihood of a whole rewrite under a mechanism that rewrites each token by itself."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dpsize_lib.mechanisms.protocols import ChangesWords
from dpsize_lib.mechanisms.text.sequences import Sequences, Vocabulary


def log_likelihood_by_tokens(
    mechanism: ChangesWords, texts: Sequence[str], rewrites: Sequence[str]
) -> np.ndarray:
    """Return for each pair the log of the chance that the text gets this rewrite.

    That is the sum over its tokens. A rewrite with another number of tokens is impossible.
    """
    # A rewrite's "n't" is three tokens that met by chance, and no negation.
    spaced_rewrites = [rewrite.replace("n't", "n ' t") for rewrite in rewrites]
    vocabulary = Vocabulary()
    before = _encode_with_repeats(texts, vocabulary)
    after = _encode_with_repeats(spaced_rewrites, vocabulary)

    possible = np.flatnonzero(before.lengths == after.lengths)
    before = before.take(possible)
    after = after.take(possible)
    by_token = mechanism.log_channel(vocabulary.tokens, before.numbers, after.numbers)

    log_likelihoods = np.full(len(texts), -np.inf)
    log_likelihoods[possible] = np.bincount(before.rows, weights=by_token, minlength=len(possible))
    return log_likelihoods


def _encode_with_repeats(texts: Sequence[str], vocabulary: Vocabulary) -> Sequences:
    """Return the texts' token numbers. A text that occurs many times is tokenized once."""
    rows, distinct = pd.factorize(np.array(texts, dtype=object))
    return vocabulary.encode(distinct.tolist()).take(rows)
