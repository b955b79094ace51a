"""The base classes of the word-by-word mechanisms: which tokens get noise, and what the rest become.

A word's *number* is its place in the mechanism's vocabulary. A token's *code* says what happens to it: the
code is its number if it gets noise, and otherwise one of the negative codes below.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.text.likelihood import log_likelihood_by_tokens
from dpsize_lib.mechanisms.text.tokens import (
    MASK,
    PUNCTUATION,
    STOP_WORDS,
    detokenize_all,
    spell,
    tokenize,
    tokenize_all,
)

_KEEP_CODE = -1
"""The token is copied to the rewrite."""
_MASK_CODE = -2
"""The token is replaced by the mask."""
_RANDOM_CODE = -3
"""The token is replaced by a word that is drawn evenly from the vocabulary."""
_CODE_OF_SETTING = {"keep": _KEEP_CODE, "mask": _MASK_CODE, "random": _RANDOM_CODE}

StopWords = Literal["perturb", "keep", "mask", "random"]
UnknownWords = Literal["keep", "mask", "random"]


class WordSettings(Protocol):
    """The settings that every word-by-word mechanism has."""

    @property
    def noise(self) -> bool: ...

    @property
    def stop_words(self) -> StopWords: ...

    @property
    def unknown_words(self) -> UnknownWords: ...

    @property
    def extra_words(self) -> Path | None: ...


class WordMechanism(ABC):
    """Rewrites each token of a text by itself. A subclass supplies the four abstract methods."""

    shard_size = 20_000

    def __init__(self, settings: WordSettings, budget: float | None, words: np.ndarray) -> None:
        """Set up the vocabulary `words`. `budget` is None when the noise is off."""
        self.settings = settings
        self.epsilon = budget or math.inf
        self.words = words
        self._spellings = spell([*words, MASK])
        self._number_of = {word: number for number, word in enumerate(words)}
        self._code_of = self._number_of | dict.fromkeys(PUNCTUATION, _KEEP_CODE)
        if settings.stop_words != "perturb":
            self._code_of |= dict.fromkeys(STOP_WORDS, _CODE_OF_SETTING[settings.stop_words])

    @abstractmethod
    def guarantee(self) -> Guarantee:
        """Return what `_perturb` guarantees, with `_common_caveats` among the caveats."""

    @abstractmethod
    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a replacement for each of these words, and return the replacements' numbers."""

    @abstractmethod
    def _word_distance(self, first: int, second: int) -> float:
        """Return the distance between the words of these numbers. Epsilon times it bounds their loss."""

    @abstractmethod
    def audit_pairs(self) -> list[tuple[str, str]]:
        """Return texts for the audit to tell apart, usually `_audit_pairs_around` two close words."""

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        tokens = tokenize_all(texts)
        distinct_codes = self._codes(tokens.distinct)
        codes = distinct_codes[tokens.numbers]

        # The output's tokens are numbered: the vocabulary, then the mask, then the tokens that are kept.
        is_kept = distinct_codes == _KEEP_CODE
        spellings = self._spellings.followed_by(spell(tokens.distinct[is_kept]))
        mask_number = len(self.words)
        kept_numbers = mask_number + is_kept.cumsum()

        # Every token starts out kept or masked. Those that get noise or a random word are then replaced.
        output = np.where(is_kept, kept_numbers, mask_number)[tokens.numbers]
        gets_noise = codes >= 0
        if self.settings.noise:
            output[gets_noise] = self._perturb(codes[gets_noise], rng)
        else:
            output[gets_noise] = codes[gets_noise]
        gets_random_word = codes == _RANDOM_CODE
        output[gets_random_word] = rng.choice(len(self.words), gets_random_word.sum())
        return detokenize_all(spellings, output, tokens.edges)

    def provenance(self) -> dict[str, Any]:
        return {}

    def unknown(self, tokens: np.ndarray) -> np.ndarray:
        """Return for each token whether it is lost because the vocabulary lacks it."""
        if self.settings.unknown_words == "keep":
            return np.zeros(len(tokens), dtype=bool)
        return np.array([token not in self._code_of for token in tokens], dtype=bool)

    def passed_through(self, texts: Sequence[str]) -> tuple[int, int]:
        """Return how many of the texts' tokens are copied with no noise, and how many there are in all."""
        tokens = tokenize_all(texts)
        is_kept = self._codes(tokens.distinct) == _KEEP_CODE
        return int(is_kept[tokens.numbers].sum()), len(tokens.numbers)

    def distance(self, first: str, second: str) -> float:
        """Return the distance of the guarantee, which is the sum of the distances between the texts' words.

        It is infinite between texts that differ in what is not protected.
        """
        first_tokens = tokenize(first)
        second_tokens = tokenize(second)
        if len(first_tokens) != len(second_tokens):
            return math.inf
        total = 0.0
        for first_token, second_token in zip(first_tokens, second_tokens, strict=True):
            total += self._token_distance(first_token, second_token)
        return float(total)

    def _token_distance(self, first: str, second: str) -> float:
        """Return the distance between two tokens, whether or not they get noise."""
        first_code, second_code = self._codes([first, second])
        if first_code >= 0 and second_code >= 0:
            return self._word_distance(first_code, second_code)
        if first_code != second_code:
            return math.inf
        if first_code == _KEEP_CODE and first != second:
            return math.inf
        return 0.0

    def _codes(self, tokens: Sequence[str] | np.ndarray) -> np.ndarray:
        """Return the code of each token."""
        unknown_code = _CODE_OF_SETTING[self.settings.unknown_words]
        return _look_up(tokens, self._code_of, default=unknown_code)

    def _gets_noise(self) -> np.ndarray:
        """Return for each word of the vocabulary whether it gets noise, which a stop word may not."""
        return self._codes(self.words) >= 0

    def _common_caveats(self, vocabulary_name: str) -> list[str]:
        """Return the sentences that say what no word-by-word mechanism protects under these settings."""
        caveats = [f"Length, punctuation and whether a word is in the {vocabulary_name} are not protected."]
        if self.settings.stop_words == "keep":
            caveats.append("Stop words pass through unchanged.")
        elif self.settings.stop_words != "perturb":
            caveats.append("Whether a word is a stop word is not protected.")
        if self.settings.unknown_words == "keep":
            caveats.append("Unknown words, such as rare names and numbers, pass through unchanged.")
        if self.settings.extra_words:
            caveats.append("The extra words are taken to be public, and get no protection as a list.")
        return caveats

    def _audit_pairs_around(self, first_number: int, second_number: int) -> list[tuple[str, str]]:
        """Return pairs for the audit: these two words once and thrice, unknown names, and stop words."""
        first = self.words[first_number]
        second = self.words[second_number]
        pairs = [
            (first, second),
            (f"{first} {first} {first}", f"{second} {second} {second}"),
            ("Zxqvbnor 4711 kq@example.org", "Wrtplkau 90210 zj@example.org"),
        ]
        if self.settings.stop_words != "perturb":
            pairs.append(("she", "he"))
        return pairs


class WordMechanismWithChances(WordMechanism):
    """A word-by-word mechanism that can say how likely each word is to become each other word.

    Two more abstract methods give it the exact audit and the attacks that need a likelihood.
    """

    @abstractmethod
    def _log_chances(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return for each pair of word numbers the log of the chance that `before` comes out as `after`.

        These are the chances that `_perturb` realises, with all its rounding.
        """

    @abstractmethod
    def _likely_sources(self, numbers: np.ndarray) -> np.ndarray:
        """Return a row for each word, with the numbers of the words that are likeliest to come out as it.

        The attacks consider only these originals, so a row should hold all that are likely. The rows are of
        equal length and may repeat a word, and ties can be broken in any way.
        """

    def log_probabilities(self, text: str) -> np.ndarray | None:
        """Return the log of the chance of each output word, if `text` is a single word that gets noise."""
        codes = self._codes(tokenize(text))
        if len(codes) != 1 or codes[0] < 0 or not self.settings.noise:
            return None
        after = np.arange(len(self.words))
        before = np.full_like(after, codes[0])
        return self._log_chances(before, after)

    def sources(self, tokens: np.ndarray) -> np.ndarray:
        """Return a row for each token, of the words that are likeliest to come out as it.

        The row of a token outside the vocabulary repeats that token.
        """
        numbers = self._numbers(tokens)
        in_vocabulary = numbers >= 0
        source_numbers = self._likely_sources(numbers[in_vocabulary])
        sources = np.repeat(tokens[:, None].astype(object), source_numbers.shape[1], axis=1)
        sources[in_vocabulary] = self.words[source_numbers]
        return sources

    def log_channel(self, tokens: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the log of the chance that tokens[before] comes out as tokens[after]."""
        input_codes = self._codes(tokens)[before]
        output_numbers = self._numbers(tokens)[after]
        output_is_word = output_numbers >= 0

        # Without noise, a token becomes the mask, or any word with equal chance, or else stays as it is.
        chances = np.where(input_codes == _MASK_CODE, (tokens == MASK)[after], before == after)
        chances = np.where(input_codes == _RANDOM_CODE, output_is_word / len(self.words), chances)
        with np.errstate(divide="ignore"):
            log_chances = np.log(chances)

        if self.settings.noise:
            perturbed = (input_codes >= 0) & output_is_word
            log_chances[perturbed] = self._log_chances(input_codes[perturbed], output_numbers[perturbed])
        return log_chances

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Return for each pair the log of the chance that the text gets this rewrite."""
        return log_likelihood_by_tokens(self, texts, rewrites)

    def _numbers(self, tokens: np.ndarray) -> np.ndarray:
        """Return each token's number in the vocabulary, or -1 if it has none."""
        return _look_up(tokens, self._number_of, default=-1)


def _look_up(tokens: Sequence[str] | np.ndarray, table: dict[str, int], default: int) -> np.ndarray:
    """Return `table.get(token, default)` for each token, without a loop in Python."""
    values = map(table.get, tokens, repeat(default))
    return np.fromiter(values, dtype=np.int64, count=len(tokens))
