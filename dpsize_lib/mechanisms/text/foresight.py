"""Which words of some texts a mechanism would erase, worked out before it rewrites them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from dpsize_lib.mechanisms.protocols import MasksWords, offers
from dpsize_lib.mechanisms.text.tokens import tokenize

_FEWEST_TEXTS = 5
_LEAST_SHARE = 0.01


def common_words(texts: Sequence[str]) -> dict[str, int]:
    """Return the words that stand in at least five texts and in at least 1% of them.

    Each comes with its number of texts, and the commonest is first.
    """
    text_counts: Counter[str] = Counter()
    for text in texts:
        distinct_tokens = dict.fromkeys(tokenize(text))  # a set would order ties by chance
        text_counts.update(token for token in distinct_tokens if token.isalpha())
    threshold = max(_FEWEST_TEXTS, _LEAST_SHARE * len(texts))
    return {word: count for word, count in text_counts.most_common() if count >= threshold}


def masked_words(mechanism: object, texts: Sequence[str]) -> dict[str, int]:
    """Return the texts' common words that the mechanism's vocabulary lacks, with their numbers of texts."""
    if not offers(mechanism, MasksWords):
        return {}
    text_counts = common_words(texts)
    is_unknown = mechanism.unknown(np.array(list(text_counts), dtype=object))
    return {word: text_counts[word] for word, unknown in zip(text_counts, is_unknown, strict=True) if unknown}
