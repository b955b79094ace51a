"""What the word-by-word mechanisms share: which tokens get noise, and what the rest become."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import repeat
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from dpsize_lib.mechanisms.protocols import ChangesWords
from dpsize_lib.mechanisms.text.tokens import (
    MASK,
    PUNCTUATION,
    STOP_WORDS,
    detokenize_all,
    spellings,
    tokenize,
    tokenize_all,
)
from dpsize_lib.mechanisms.words.sequences import Vocabulary

# A token's code is its number in the vocabulary, or one of these.
_CODES = {"keep": -1, "mask": -2, "random": -3}


StopWords = Literal["perturb", "keep", "mask", "random"]
UnknownWords = Literal["keep", "mask", "random"]


@runtime_checkable
class WordSettings(Protocol):
    @property
    def noise(self) -> bool: ...

    @property
    def stop_words(self) -> StopWords: ...

    @property
    def unknown_words(self) -> UnknownWords: ...


class WordMechanism(ABC):
    shard_size = 20_000

    def __init__(self, settings: WordSettings, budget: float | None, words: np.ndarray) -> None:
        self.settings, self.epsilon, self.words = settings, budget or math.inf, words
        self._spellings = spellings([*words, MASK])
        self._index = {word: number for number, word in enumerate(words)}
        self._codes = self._index | dict.fromkeys(PUNCTUATION, _CODES["keep"])
        if settings.stop_words != "perturb":
            self._codes |= dict.fromkeys(STOP_WORDS, _CODES[settings.stop_words])

    @abstractmethod
    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray: ...

    @abstractmethod
    def _word_distance(self, one: int, other: int) -> float: ...

    def _caveats(self, vocabulary: str) -> list[str]:
        caveats = [f"Length, punctuation and whether a word is in the {vocabulary} are not protected."]
        if self.settings.stop_words == "keep":
            caveats.append("Stop words pass through unchanged.")
        elif self.settings.stop_words != "perturb":
            caveats.append("Whether a word is a stop word is not protected.")
        if self.settings.unknown_words == "keep":
            caveats.append("Unknown words, such as rare names and numbers, pass through unchanged.")
        if getattr(self.settings, "extra_words", None):
            caveats.append("The extra words are taken to be public, and get no protection as a list.")
        return caveats

    def _pairs_around(self, one: str, other: str) -> list[tuple[str, str]]:
        """Two close words, once and thrice; unknown names; stop words."""
        return [
            (one, other),
            (f"{one} {one} {one}", f"{other} {other} {other}"),
            ("Zxqvbnor 4711 kq@example.org", "Wrtplkau 90210 zj@example.org"),
            *[("she", "he")] * (self.settings.stop_words != "perturb"),
        ]

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        distinct, tokens, edges = tokenize_all(texts)
        distinct_codes = self._encode(distinct)
        codes, kept = distinct_codes[tokens], distinct_codes == _CODES["keep"]

        # Output tokens are numbered: the lists' words, then the mask, then the tokens that are kept.
        mask = len(self.words)
        numbers = np.where(kept, mask + kept.cumsum(), mask)[tokens]
        listed, random = codes >= 0, codes == _CODES["random"]
        numbers[listed] = self._perturb(codes[listed], rng) if self.settings.noise else codes[listed]
        numbers[random] = rng.choice(mask, random.sum())

        forms, allows = (
            np.hstack(parts) for parts in zip(self._spellings, spellings(distinct[kept]), strict=True)
        )
        return detokenize_all(forms, allows, numbers, edges)

    def _encode(self, tokens: Sequence[str] | np.ndarray) -> np.ndarray:
        unknown = repeat(_CODES[self.settings.unknown_words])
        return np.fromiter(map(self._codes.get, tokens, unknown), dtype=np.int64, count=len(tokens))

    def _numbers(self, tokens: np.ndarray) -> np.ndarray:
        """In the vocabulary, or -1."""
        return np.fromiter(map(self._index.get, tokens, repeat(-1)), dtype=np.int64, count=len(tokens))

    def _log_without_noise(self, tokens: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The log of the chance that tokens[before] comes out as tokens[after] if no word is perturbed."""
        codes, is_listed = self._encode(tokens)[before], (self._numbers(tokens) >= 0)[after]
        fixed = np.where(codes == _CODES["mask"], (tokens == MASK)[after], before == after)
        chance = np.where(codes == _CODES["random"], is_listed / len(self.words), fixed)
        with np.errstate(divide="ignore"):
            return np.log(chance)

    def provenance(self) -> dict[str, Any]:
        return {}

    def unknown(self, tokens: np.ndarray) -> np.ndarray:
        lost = self.settings.unknown_words != "keep"
        return np.array([lost and token not in self._codes for token in tokens], dtype=bool)

    def passed_through(self, texts: Sequence[str]) -> tuple[int, int]:
        """How many tokens are copied to the output with no noise, and how many there are."""
        distinct, tokens, _ = tokenize_all(texts)
        return int((self._encode(distinct) == _CODES["keep"])[tokens].sum()), len(tokens)

    def distance(self, first: str, second: str) -> float:
        """The metric of the guarantee. Infinite between texts that differ in what is not protected."""
        tokens = tokenize(first), tokenize(second)
        if len(tokens[0]) != len(tokens[1]):
            return math.inf
        total = 0.0
        for one, other, left, right in zip(*tokens, *map(self._encode, tokens), strict=True):
            if left >= 0 and right >= 0:
                total += self._word_distance(left, right)
            elif left != right or (left == _CODES["keep"] and one != other):
                return math.inf
        return float(total)


class KnownChances(WordMechanism):
    """One that can say how likely each word is to become each other."""

    @abstractmethod
    def _log_moves(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """For pairs of word numbers, as the sampler realises them."""

    @abstractmethod
    def _near(self, numbers: np.ndarray) -> np.ndarray:
        """A row for each word, of the words that are likeliest to come out as it."""

    def log_probabilities(self, text: str) -> np.ndarray | None:
        """Of each output word, if `text` is a single word that gets noise."""
        codes = self._encode(tokenize(text))
        if len(codes) != 1 or codes[0] < 0 or not self.settings.noise:
            return None
        every = np.arange(len(self.words))
        return self._log_moves(np.full_like(every, codes[0]), every)

    def sources(self, tokens: np.ndarray) -> np.ndarray:
        numbers = self._numbers(tokens)
        near = self._near(numbers[numbers >= 0])
        found = np.repeat(tokens[:, None].astype(object), near.shape[1], axis=1)
        found[numbers >= 0] = self.words[near]
        return found

    def log_channel(self, tokens: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        logs = self._log_without_noise(tokens, before, after)
        codes, written = self._encode(tokens)[before], self._numbers(tokens)[after]
        if self.settings.noise:
            moved = (codes >= 0) & (written >= 0)
            logs[moved] = self._log_moves(codes[moved], written[moved])
        return logs

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        return likelihood_by_words(self, texts, rewrites)


def likelihood_by_words(mechanism: ChangesWords, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
    # A rewrite's "n't" is three tokens that met by chance, and no negation.
    vocabulary, spaced = Vocabulary(), [text.replace("n't", "n ' t") for text in rewrites]
    before, after = (
        vocabulary.encode(distinct.tolist()).take(rows)
        for rows, distinct in (pd.factorize(np.array(side, dtype=object)) for side in (texts, spaced))
    )
    alike, logs = np.flatnonzero(before.lengths == after.lengths), np.full(len(texts), -np.inf)
    before, after = before.take(alike), after.take(alike)
    by_token = mechanism.log_channel(vocabulary.tokens, before.numbers, after.numbers)
    logs[alike] = np.bincount(before.rows, by_token, len(alike))
    return logs
