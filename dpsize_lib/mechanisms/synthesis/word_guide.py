"""Which words a label's texts should have, going by a summary and by what is written so far."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.summary import Summary
from dpsize_lib.mechanisms.synthesis.closeness import label_cosines
from dpsize_lib.mechanisms.text.tokens import STOP_WORDS

if TYPE_CHECKING:
    from scipy import sparse

WORDS = "words"
"""The name of the words' sums in a summary."""
_FUNCTION_WORD_WEIGHT = 0.5
"""Function words are frequent enough to be counted at half the weight, which leaves more for the others."""
_SURE_SIGMAS = 4.0
_SIGMAS_PER_MEANING = 0.6
"""A word's sum is believed from `_SURE_SIGMAS` on, and sooner if its meaning suits the label."""
_COMMON_MEANING = 0.8
"""So much of what all labels have in common is taken out of each one's meaning."""
_TILT = 1.8
_MOST_TILT = 5.0
_KEYWORDS = 3
_KEYWORD_MEANING = (2.0, 4.0)
"""A word is a keyword by its meaning from the first value on, and grows likelier up to the second."""
_COUNTED_KEYWORDS = 0.6
_KINSHIP = 6.0
_SAME_WORD_COSINE = 0.65
_STEP = 0.5
_CORRECTIONS = (-8.0, 4.0)
_MOST_UNCOUNTED = 0.02
"""The highest mean weight of a word that was not counted, however large the noise."""


class Vocabulary:
    """The words that a language model has a token for, in lower case."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.is_content = np.array([word not in STOP_WORDS for word in words])
        self._numbers = {word: number for number, word in enumerate(words)}

    @classmethod
    def of_model(cls, settings: ModelSettings) -> "Vocabulary":
        from dpsize_lib.mechanisms.models.generation.steered import token_spellings
        from dpsize_lib.neural.models import load_tokenizer

        words = set()
        for token in token_spellings(load_tokenizer(settings.model, settings.revision)):
            word = token[1:].casefold()
            if token.startswith(" ") and word.isalpha() and (len(word) > 1 or word in STOP_WORDS):
                words.add(word)
        if not words - STOP_WORDS:
            raise DpsizeError(f"The model '{settings.model}' has no token that is a whole word.")
        return cls(sorted(words))

    def positions(self, tokens: Sequence[str]) -> np.ndarray:
        """Return the number of the word that each token spells, or -1. A word has a space or a capital."""
        numbers = []
        for token in tokens:
            starts_word = token.startswith(" ") or token.istitle()
            numbers.append(self._numbers.get(token.strip().casefold(), -1) if starts_word else -1)
        return np.array(numbers)

    def weights(self, texts: Sequence[str]) -> "sparse.csr_array":
        """Return a unit vector for each text, with a weight for each of its distinct words."""
        from scipy import sparse

        columns: list[int] = []
        counts = []
        for text in texts:
            numbers = {self._numbers[word] for word in plain_words(text) if word in self._numbers}
            columns += sorted(numbers)
            counts.append(len(numbers))
        rows = np.repeat(np.arange(len(texts)), counts)
        values = np.where(self.is_content[columns], 1, _FUNCTION_WORD_WEIGHT)
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        return sparse.csr_array((values, (rows, columns)), (len(texts), len(self.words)))


def _meanings(summary: Summary, vectors: np.ndarray) -> np.ndarray:
    """Return how well each word's meaning suits each label, in standard deviations over the words."""
    cosines = label_cosines(vectors, summary).T
    if len(cosines) > 1:
        cosines = cosines - _COMMON_MEANING * cosines.mean(axis=0)
    return (cosines - cosines.mean(axis=1, keepdims=True)) / cosines.std(axis=1, keepdims=True).clip(1e-12)


def _keyword_weights(meanings: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Return how often each word should be a keyword of each label, by its count and by its meaning."""
    least, most = _KEYWORD_MEANING
    by_meaning = np.where(meanings > least, np.exp(meanings.clip(max=most)), 1e-9)
    by_meaning /= by_meaning.sum(axis=1, keepdims=True)
    # If few words were counted, their total is under one, and they get less than their part.
    by_count = counted / counted.sum(axis=1, keepdims=True).clip(1)
    return _COUNTED_KEYWORDS * by_count + (1 - _COUNTED_KEYWORDS) * by_meaning


class WordGuide:
    """Keywords for the prompts, and a bias on each word, for each label.

    The few words whose noisy sums stand out from the noise are written about as often as they were counted.
    All others go by their meaning: by how near each lies to the label's mean embedding.
    """

    def __init__(self, summary: Summary, vocabulary: Vocabulary, vectors: np.ndarray, noise: float) -> None:
        """`vectors` are those of the words, and `noise` is the sigma of their sums."""
        self._vocabulary = vocabulary
        self._vectors = vectors
        meanings = _meanings(summary, vectors) * vocabulary.is_content
        self._tilt = (_TILT * (meanings - 1)).clip(0, _MOST_TILT)
        self._correction = np.zeros_like(self._tilt)

        persons = np.array(list(summary.counts.values()))[:, None]
        sums = summary.arrays[WORDS]
        self._is_counted = sums > (_SURE_SIGMAS - _SIGMAS_PER_MEANING * meanings.clip(0, 3)) * noise
        self._counted = np.where(self._is_counted, sums / persons, 0)
        """The mean weight of each word in a label's texts, where the noise leaves little doubt of it."""
        self._most_uncounted = np.minimum(_SURE_SIGMAS * noise / persons, _MOST_UNCOUNTED)
        self._keyword_weights = _keyword_weights(meanings, self._counted * vocabulary.is_content)

    def keywords(self, label: int, rng: np.random.Generator) -> list[str]:
        """Draw a few of the label's words. The later ones tend to be akin to the first, but no form of it."""
        weights = self._keyword_weights[label]
        likely = np.flatnonzero(weights > 1e-3 * weights.mean())
        first = rng.choice(likely, p=weights[likely] / weights[likely].sum())
        cosines = self._vectors[likely] @ self._vectors[first]
        scores = np.log(weights[likely]) + _KINSHIP * np.where(cosines < _SAME_WORD_COSINE, cosines, -1)
        others = likely[np.argsort(-scores - rng.gumbel(size=len(likely)))[: _KEYWORDS - 1]]
        return [self._vocabulary.words[number] for number in (first, *others)]

    def biases(self) -> np.ndarray:
        """Return what to add to the logit of each word, with a row for each label."""
        return self._tilt + self._correction

    def _wanted(self, label: int, written: np.ndarray, drafts: int) -> np.ndarray:
        """Return the weight that each word should have had in so many drafts, which had `written`.

        If people have several rows, common words are counted above their weight in one text. The function
        words show by how much.
        """
        counted = drafts * self._counted[label]
        is_yardstick = self._is_counted[label] & ~self._vocabulary.is_content
        inflation = max(1, (counted[is_yardstick].sum() + 1) / (written[is_yardstick].sum() + 1))
        tolerated = np.minimum(written, drafts * self._most_uncounted[label])
        return np.where(self._is_counted[label], counted / inflation, tolerated)

    def observe(self, texts: list[str], labels: list[int]) -> None:
        """Raise the bias on the words that these drafts have too seldom, and lower it on those in excess."""
        for label, drafts in pd.Series(texts, dtype=object).groupby(np.array(labels)):
            written = self._vocabulary.weights(drafts.tolist()).sum(axis=0)
            wanted = self._wanted(label, written, len(drafts))
            self._correction[label] += _STEP * np.log((wanted + 0.5) / (written + 0.5))
        self._correction = self._correction.clip(*_CORRECTIONS)
