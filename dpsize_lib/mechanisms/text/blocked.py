"""Words that no rewrite may hold. They are masked afterwards, which cannot weaken a guarantee."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.protocols import ChangesWords, Mechanism, offers
from dpsize_lib.mechanisms.text.terms import read_terms
from dpsize_lib.mechanisms.text.tokens import MASK, UNSPACED
from dpsize_lib.mechanisms.words.word_by_word import likelihood_by_words

_PAIRS_AT_ONCE = 1_000_000
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff"))


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_INVISIBLE)


def _folded(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(_plain(text))]


class Blocklist:
    """Whole words and phrases, whatever their case and whatever stands between a phrase's words."""

    def __init__(self, path: Path) -> None:
        if not all(terms := [tuple(_folded(term)) for term in read_terms(path, "never_write")]):
            raise DpsizeError(
                f"Entry {terms.index(()) + 1} of {path} has no letter or digit, so it cannot be masked."
            )
        self.terms, self._lengths = set(terms), set(map(len, terms))
        self.words = dict.fromkeys(word for term in sorted(terms, key=len) for word in term)
        """All that can be masked, in the file's order, with those of phrases last."""

    def masked(self, text: str) -> str:
        if self.words.keys().isdisjoint(words := _folded(text)):
            return text
        hidden = {
            place
            for length in self._lengths
            for start in range(len(words))
            if tuple(words[start : start + length]) in self.terms
            for place in range(start, start + length)
        }
        places = iter(range(len(words)))
        return _WORD.sub(lambda word: MASK if next(places) in hidden else word[0], _plain(text))

    def guessed(self, rewrite: str, text: str) -> str:
        """The rewrite before it was masked, if the words under the masks came from this text."""
        if MASK not in rewrite:
            return rewrite
        own = iter(word for word in _WORD.findall(_plain(text)) if word.casefold() in self.words)
        return re.sub(re.escape(MASK), lambda _: next(own, next(iter(self.words), MASK)), rewrite)


class Masking:
    """Has the abilities of the mechanism inside, whose chances it corrects for the masks."""

    def __init__(self, mechanism: Mechanism, blocked: Blocklist) -> None:
        self.inner: Any = mechanism
        self.blocked, self.shard_size = blocked, mechanism.shard_size
        self._hidden: dict[str, float] = {}

    def unwrapped(self) -> object:
        return self.inner

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "inner"), name)

    def guarantee(self) -> Guarantee:
        return self.inner.guarantee()

    def provenance(self) -> dict[str, Any]:
        return self.inner.provenance()

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        return list(map(self.blocked.masked, self.inner.rewrite(texts, rng)))

    def public_outputs(self) -> Sequence[str]:
        return list(map(self.blocked.masked, self.inner.public_outputs()))

    def _log_hidden(self, tokens: np.ndarray) -> np.ndarray:
        """The log of the chance that each comes out as some word that is then masked."""
        new, words = (
            [one for one in dict.fromkeys(tokens) if one not in self._hidden],
            list(self.blocked.words),
        )
        for some in np.array_split(np.array(new, dtype=object), 1 + len(new) * len(words) // _PAIRS_AT_ONCE):
            before, after = np.divmod(np.arange(len(some) * len(words)), len(words) or 1)
            logs = self.inner.log_channel(np.array([*some, *words], dtype=object), before, len(some) + after)
            totals = np.logaddexp.reduce(logs.reshape(len(some), len(words)), axis=1)
            self._hidden.update(zip(some, totals, strict=True))
        return np.array([self._hidden[token] for token in tokens])

    def log_channel(self, tokens: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Exact for single words. A word of a phrase counts both as itself and as a mask."""
        logs, masks = self.inner.log_channel(tokens, before, after), (tokens == MASK)[after]
        logs[np.array([(token,) in self.blocked.terms for token in tokens], dtype=bool)[after]] = -np.inf
        sources, rows = np.unique(before[masks], return_inverse=True)
        logs[masks] = np.logaddexp(logs[masks], self._log_hidden(tokens[sources])[rows])
        return logs

    def sources(self, tokens: np.ndarray) -> np.ndarray:
        found = self.inner.sources(tokens)
        words = list(self.blocked.words)[: found.shape[1] - 1]
        found[np.ix_(tokens == MASK, range(1, len(words) + 1))] = words
        return found

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        if offers(self.inner, ChangesWords):
            return likelihood_by_words(self, texts, rewrites)
        return self.inner.log_likelihood(texts, list(map(self.blocked.guessed, rewrites, texts)))
