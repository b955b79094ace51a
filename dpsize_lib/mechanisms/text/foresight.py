"""What a mechanism would lose of some texts, told before it rewrites them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from dpsize_lib.mechanisms.protocols import MasksWords, offers
from dpsize_lib.mechanisms.text.tokens import tokenize

_FEWEST_TEXTS, _LEAST_SHARE = 5, 0.01


def common_words(texts: Sequence[str]) -> dict[str, int]:
    """Those that stand in at least 1% of the texts, with their number of texts, the commonest first."""
    counts = Counter(word for text in texts for word in dict.fromkeys(tokenize(text)) if word.isalpha())
    least = max(_FEWEST_TEXTS, _LEAST_SHARE * len(texts))
    return {word: count for word, count in counts.most_common() if count >= least}


def masked_words(mechanism: object, texts: Sequence[str]) -> dict[str, int]:
    """The common words that its vocabulary lacks."""
    if not offers(mechanism, MasksWords):
        return {}
    common = common_words(texts)
    lost = mechanism.unknown(np.array(list(common), dtype=object))
    return {word: count for (word, count), gone in zip(common.items(), lost, strict=True) if gone}
