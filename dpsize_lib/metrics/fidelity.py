"""How much of a text survives in its rewrite."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.stats import ttest_1samp

_WORD = re.compile(r"\d+(?:[.,:/-]\d+)+|\w+")
_CATEGORIES = ("words", "rare_words", "numbers")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def surviving_shares(originals: Sequence[str], rewrites: Sequence[str]) -> dict[str, float]:
    """Return the shares of all words, of rare words and of numbers that stand anywhere in their own rewrite.

    A rare word stands in one distinct text of the corpus only, so it points to that text.
    """
    texts_with_word = Counter[str]()
    for text in set(originals):
        texts_with_word.update(set(_words(text)))

    kept = Counter[str]()
    total = Counter[str]()
    for original, rewrite in zip(originals, rewrites, strict=True):
        in_rewrite = Counter(_words(rewrite))
        for word, count in Counter(_words(original)).items():
            categories = ["words"]
            if not word.isalpha() and any(map(str.isdigit, word)):
                categories.append("numbers")
            elif texts_with_word[word] == 1:
                categories.append("rare_words")
            for category in categories:
                total[category] += count
                kept[category] += min(count, in_rewrite[word])

    shares = {}
    for category in _CATEGORIES:
        shares[f"{category}_kept"] = kept[category] / total[category] if total[category] else math.nan
    return shares


def cosines(originals: np.ndarray, rewrites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each rewrite's cosine with its original, and its mean cosine with all the other originals."""
    with_original = np.einsum("ij,ij->i", originals, rewrites).astype(float)
    sum_of_originals = originals.sum(axis=0, dtype=np.float64).astype(rewrites.dtype)
    sum_with_all = rewrites @ sum_of_originals
    with_others = (sum_with_all - with_original) / max(1, len(originals) - 1)
    return with_original, with_others


def closer_than_random(with_original: np.ndarray, with_others: np.ndarray) -> bool:
    """Tell whether a paired test finds the rewrites closer to their originals than to other texts, at 1%."""
    lead = with_original - with_others
    if lead.std() < 1e-6:
        return bool(lead.mean() > 1e-6)
    return bool(ttest_1samp(lead, 0, alternative="greater").pvalue < 0.01)
