"""How much of a text survives in its rewrite."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.stats import ttest_1samp

_WORD = re.compile(r"\d+(?:[.,:/-]\d+)+|\w+")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def surviving_shares(originals: Sequence[str], rewrites: Sequence[str]) -> dict[str, float]:
    """The shares of all words, of rare words and of numbers that stand anywhere in their own text's rewrite.

    A rare word stands in one distinct text of the corpus only, so it points to that text.
    """
    spread = Counter(word for text in set(originals) for word in set(_words(text)))
    kept, total = Counter[str](), Counter[str]()
    for original, rewrite in zip(originals, rewrites, strict=True):
        after = Counter(_words(rewrite))
        for word, count in Counter(_words(original)).items():
            kinds = ["words"]
            if not word.isalpha() and any(map(str.isdigit, word)):
                kinds.append("numbers")
            elif spread[word] == 1:
                kinds.append("rare_words")
            for kind in kinds:
                total[kind] += count
                kept[kind] += min(count, after[word])
    kinds = ["words", "rare_words", "numbers"]
    return {f"{kind}_kept": kept[kind] / total[kind] if total[kind] else math.nan for kind in kinds}


def cosines(originals: np.ndarray, rewrites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each rewrite's cosine with its original, and its mean cosine with all the other originals."""
    own = np.einsum("ij,ij->i", originals, rewrites).astype(float)
    everyone = rewrites @ originals.sum(axis=0, dtype=np.float64).astype(rewrites.dtype)
    return own, (everyone - own) / max(1, len(own) - 1)


def closer_than_random(own: np.ndarray, others: np.ndarray) -> bool:
    """Whether a paired test finds the rewrites closer to their originals than to other texts, at 1%."""
    lead = own - others
    if lead.std() < 1e-6:
        return bool(lead.mean() > 1e-6)
    return bool(ttest_1samp(lead, 0, alternative="greater").pvalue < 0.01)
