"""The attacker's search for names and identifiers. It does all that `scrub` does, and more.

Otherwise whatever `scrub` overlooks would not count as leaked.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.config.datasets import Pool, PublicText
from dpsize_lib.corpora.public_text import read_public_text
from dpsize_lib.mechanisms.text.identifiers import Span
from dpsize_lib.mechanisms.text.names import WORD, Tagger, find_name_spans, merge_spans
from dpsize_lib.mechanisms.text.tokens import STOP_WORDS

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DIGIT = r"(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|\d)"
_AT = r"(?:\ ?[(\[]at[)\]]\ ?|\ at\ |\ ?@\ ?)"
_DOT = r"(?:\ ?[(\[]dot[)\]]\ ?|\ dot\ |\ \.\ |\.)"
_FURTHER_IDENTIFIER = re.compile(
    rf"""(?P<date>\b(?:{_MONTH}\ {_DAY},?|{_DAY}\ (?:of\ )?{_MONTH},?)\ \d{{4}}\b)
      | (?P<email>\b[\w.+-]{{1,64}}{_AT}(?:[\w-]{{1,63}}{_DOT}){{1,4}}(?:com|org|net|edu|gov|uk|de|fr|io)\b)
      | (?P<address>\b\d{{1,6}}\ (?:[a-z]+\ ){{1,2}}(?:street|road|avenue|lane|drive|boulevard)\b
          | \b[a-z]{{1,2}}\d[a-z\d]?\ \d[a-z]{{2}}\b | \b[a-z]\d[a-z]\ \d[a-z]\d\b)
      | (?P<number>\b{_DIGIT}(?:[\s,-]{{1,2}}{_DIGIT}){{5,}}\b | \b(?:[\da-f]{{0,4}}:){{3,7}}[\da-f]{{1,4}}\b)
      | (?P<code>\b(?!\d+[a-z]{{1,2}}\b)(?=\w{{0,30}}\d)(?=\w{{0,30}}[a-z])\w{{5,}})""",
    re.VERBOSE | re.IGNORECASE,
)
"""Dates in words, disguised addresses, postcodes, spelt-out numbers, and words with digits in them."""
_SHORTEST_LISTED_NAME = 4


class _KnownNames(NamedTuple):
    """First names and surnames from many countries, in lower case."""

    plain: frozenset[str]
    """Those that are no ordinary word."""
    doubtful: frozenset[str]
    """Those that are, such as "rose"."""


@cache
def _known_names() -> _KnownNames:
    """Return Faker's lists. A word is ordinary if the bundled public texts have it in lower case."""
    from faker.providers import person

    names: set[str] = set()
    for locale in iter_modules(person.__path__):
        provider = import_module(f"{person.__name__}.{locale.name}").Provider
        for listed in (provider.first_names, provider.last_names):
            if not isinstance(listed, property):
                names.update(name.lower() for name in listed if len(name) >= _SHORTEST_LISTED_NAME)
    ordinary = set(WORD.findall(" ".join([*read_public_text(PublicText()), *read_public_text(Pool())])))
    return _KnownNames(frozenset(names - ordinary), frozenset(names & ordinary) - STOP_WORDS)


def _capitalise_doubtful_names(text: str) -> str:
    """Return the text with a capital on each word that may be a name, for the tagger to judge."""
    doubtful = _known_names().doubtful
    return WORD.sub(lambda word: word[0].capitalize() if word[0] in doubtful else word[0], text)


def _further_spans(text: str) -> Iterator[Span]:
    """Yield the listed names, whatever their case, and the identifiers that `scrub` has no pattern for."""
    for word in WORD.finditer(text):
        if word[0].lower() in _known_names().plain:
            yield Span(word.start(), word.end(), "person")
    for match in _FURTHER_IDENTIFIER.finditer(text):
        yield Span(match.start(), match.end(), str(match.lastgroup))


def find_all_spans(texts: Sequence[str], tagger: Tagger | None) -> list[list[Span]]:
    """Return for each text where the attacker finds names and identifiers, in order and without overlaps."""
    spans_by_text = find_name_spans(texts, tagger)
    if tagger is not None:
        for spans, further in zip(
            spans_by_text, tagger.in_other_case(texts, _capitalise_doubtful_names), strict=True
        ):
            spans += [span for span in further if span.category == "person"]
    return [
        merge_spans(text, [*spans, *_further_spans(text)])
        for text, spans in zip(texts, spans_by_text, strict=True)
    ]


def find_names(texts: Sequence[str], tagger: ModelSettings | None, device: str = "cpu") -> list[list[str]]:
    """Return the names and identifiers of each text. Without a tagger, capitalised words count as names."""
    loaded_tagger = None if tagger is None else Tagger(tagger, device)
    names_by_text = []
    for text, spans in zip(texts, find_all_spans(texts, loaded_tagger), strict=True):
        names_by_text.append([text[span.start : span.end] for span in spans])
    return names_by_text
