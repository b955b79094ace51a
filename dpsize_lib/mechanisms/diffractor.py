"""1-Diffractor (Meisenbacher et al. 2024): each word moves a geometric number of steps along a word list."""

import math
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from dpsize_lib.config.mechanisms import DiffractorSettings
from dpsize_lib.mechanisms.geometric import clamped_log_probabilities, two_sided_geometric
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.tokens import (
    MASK,
    PUNCTUATION,
    STOP_WORDS,
    detokenize_all,
    spellings,
    tokenize,
    tokenize_all,
)
from dpsize_lib.mechanisms.word_lists import WordLists

# A token's code is its number in the vocabulary, or one of these.
_CODES = {"keep": -1, "mask": -2, "random": -3}


class Diffractor:
    shard_size = 20_000

    def __init__(self, settings: DiffractorSettings, budget: float | None, device: str = "cpu") -> None:
        self.settings, self.epsilon = settings, budget or math.inf
        self.lists = WordLists.load(settings.lists)
        self._spellings = spellings([*self.lists.words, MASK])
        self._codes = {word: number for number, word in enumerate(self.lists.words)}
        self._codes |= dict.fromkeys(PUNCTUATION, _CODES["keep"])
        if settings.stop_words != "perturb":
            self._codes |= dict.fromkeys(STOP_WORDS, _CODES[settings.stop_words])

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        unchanged = math.tanh(self.epsilon / 2)
        caveats = [
            f"A listed word comes out unchanged {unchanged:.0%} of the time.",
            "Length, punctuation and whether a word is in the lists are not protected.",
        ]
        if self.settings.stop_words == "keep":
            caveats.append("Stop words pass through unchanged.")
        elif self.settings.stop_words != "perturb":
            caveats.append("Whether a word is a stop word is not protected.")
        if self.settings.unknown_words == "keep":
            caveats.append("Unknown words, such as rare names and numbers, pass through unchanged.")
        lists, words = self.lists.order.shape
        return Guarantee(
            notion="metric",
            unit="word and list step",
            epsilon=self.epsilon,
            delta=0.0,
            epsilon_per_document=math.inf,
            caveats=tuple(caveats),
            parameters={"lists": lists, "words": words},
            epsilon_per_token=self.epsilon * (words - 1),
            unchanged=unchanged,
        )

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        distinct, tokens, edges = tokenize_all(texts)
        distinct_codes = self._encode(distinct)
        codes, kept = distinct_codes[tokens], distinct_codes == _CODES["keep"]

        # Output tokens are numbered: the lists' words, then the mask, then the tokens that are kept.
        mask = len(self.lists.words)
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

    def _perturb(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        lists, words = self.lists.order.shape
        chosen = rng.integers(lists, size=numbers.size)
        moved = self.lists.position[chosen, numbers] + two_sided_geometric(
            self.epsilon, numbers.size, words - 1, rng
        )
        return self.lists.order[chosen, moved.clip(0, words - 1)]

    def provenance(self) -> dict[str, Any]:
        return {}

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
                total += np.abs(self.lists.position[:, left] - self.lists.position[:, right]).max()
            elif left != right or (left == _CODES["keep"] and one != other):
                return math.inf
        return float(total)

    def audit_pairs(self) -> list[tuple[str, str]]:
        """The two words that are closest in all lists, once and thrice; unknown names; stop words."""
        ahead = self.lists.order[0]
        steps = np.abs(np.diff(self.lists.position[:, ahead], axis=1)).max(axis=0)
        perturbed = self._encode(self.lists.words[ahead]) >= 0
        place = np.where(perturbed[:-1] & perturbed[1:], steps, np.inf).argmin()
        one, other = self.lists.words[ahead[place : place + 2]]
        return [
            (one, other),
            (f"{one} {one} {one}", f"{other} {other} {other}"),
            ("Zxqvbnor 4711 kq@example.org", "Wrtplkau 90210 zj@example.org"),
            *[("she", "he")] * (self.settings.stop_words != "perturb"),
        ]

    def log_probabilities(self, text: str) -> np.ndarray | None:
        """Of each output word as the sampler realises them, if `text` is a single word that gets noise."""
        codes = self._encode(tokenize(text))
        if len(codes) != 1 or codes[0] < 0 or not self.settings.noise:
            return None
        per_list = [
            clamped_log_probabilities(self.epsilon, position[codes[0]], len(position))[position]
            for position in self.lists.position
        ]
        return np.logaddexp.reduce(per_list, axis=0) - math.log(len(per_list))
