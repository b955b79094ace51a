"""The words that stand out in each label's synthetic texts. They need nothing private."""

import math
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from dpsize_lib.config.datasets import Pool
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.corpora.public_text import read_public_text
from dpsize_lib.mechanisms.text.tokens import STOP_WORDS

_WORDS = 10
_TYPICAL_TEXTS = 50


def _shares_of_texts(texts: Iterable[str]) -> dict[str, float]:
    """Return for each content word the share of the distinct texts that have it."""
    distinct_texts = set(texts)
    counts = Counter(word for text in distinct_texts for word in set(plain_words(text)))
    return {
        word: count / len(distinct_texts)
        for word, count in counts.items()
        if word.isalpha() and len(word) > 2 and word not in STOP_WORDS
    }


def _standing_out(texts: pd.Series, public: dict[str, float], others: dict[str, float]) -> list[str]:
    """Return the words that these texts have most, beyond their shares in public text and in other texts."""
    scores = {}
    for word, share in _shares_of_texts(texts).items():
        usual_share = public.get(word, 0) + others.get(word, 0) / 2 + 1 / len(texts)
        scores[word] = share * math.log(share / usual_share)
    return sorted(scores, key=lambda word: (-scores[word], word))[:_WORDS]


def leading_words(written: pd.DataFrame) -> tuple[list[str], dict[str, list[str]]]:
    """Return the leading words of the whole file, and those of each label. Each label's first rows count."""
    typical = written.groupby("label").head(_TYPICAL_TEXTS)
    public = _shares_of_texts(read_public_text(Pool()))
    by_label = {}
    for label, rows in typical.groupby("label"):
        others = _shares_of_texts(typical.loc[typical["label"] != label, "text"])
        by_label[label] = _standing_out(rows["text"], public, others)
    return _standing_out(typical["text"], public, {}), by_label
