"""A user's list of words and phrases that no rewrite may hold."""

import re
import unicodedata
from itertools import count
from pathlib import Path

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.text.terms import read_terms
from dpsize_lib.mechanisms.text.tokens import MASK, UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
"""A run of letters and digits, or one character of a script that has no spaces."""
_DROP_INVISIBLE = str.maketrans("", "", "\u00ad\u200b\u200c\u200d\u2060\ufeff")


def _normalize(text: str) -> str:
    """Return the text in one Unicode form, without the invisible characters that could split a word."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).translate(_DROP_INVISIBLE)


def _casefolded_words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(_normalize(text))]


class Blocklist:
    """Masks whole words and phrases, whatever their case and whatever stands between a phrase's words."""

    def __init__(self, path: Path) -> None:
        terms = [tuple(_casefolded_words(term)) for term in read_terms(path, "never_write")]
        for number, term in enumerate(terms, start=1):
            if not term:
                raise DpsizeError(f"Entry {number} of {path} has no letter or digit, so it cannot be masked.")
        self.terms = set(terms)
        """Each entry of the file, as a tuple of its words."""
        self._term_lengths = {len(term) for term in terms}
        self.words: dict[str, None] = {}
        """Every word that can be masked, as an ordered set: in the file's order, those of phrases last."""
        for term in sorted(terms, key=len):
            self.words.update(dict.fromkeys(term))

    def masked(self, text: str) -> str:
        """Return the text with a mask in place of each word that belongs to a blocked term."""
        words = _casefolded_words(text)
        if self.words.keys().isdisjoint(words):
            return text
        blocked_places = self._find_blocked_places(words)
        places = count()

        def mask_if_blocked(word: re.Match[str]) -> str:
            return MASK if next(places) in blocked_places else word[0]

        return _WORD.sub(mask_if_blocked, _normalize(text))

    def _find_blocked_places(self, words: list[str]) -> set[int]:
        """Return the places of the words that belong to a blocked term."""
        places: set[int] = set()
        for length in self._term_lengths:
            for start in range(len(words)):
                if tuple(words[start : start + length]) in self.terms:
                    places.update(range(start, start + length))
        return places

    def guess_unmasked(self, rewrite: str, text: str) -> str:
        """Return the rewrite as it was before masking, if the words under the masks came from this text.

        The masks take the text's blocked words in order. Any further mask takes the list's first word.
        """
        if MASK not in rewrite:
            return rewrite
        words = _WORD.findall(_normalize(text))
        candidates = (word for word in words if word.casefold() in self.words)
        first_listed = next(iter(self.words))
        return re.sub(re.escape(MASK), lambda _: next(candidates, first_listed), rewrite)
