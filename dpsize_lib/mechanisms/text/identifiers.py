"""Finding identifiers by their form, with whatever separators they are written."""

import re
from typing import NamedTuple

_SEPARATOR = r"(?:(?![.,:;!?]\s)[^\w\r\n$%\u20ac\u00a3]|_)"
"""Anything may stand between an identifier's digits, except the end of a clause or the sign of an amount."""
_IDENTIFIER = re.compile(
    rf"""(?P<link>(?i:https?://|www\.)\S+)
      | (?P<email>[\w.+'-]{{1,64}}@[\w-]+(?:\.[\w-]+)+)
      | (?P<handle>@\w+)
      | (?P<address>\d{{1,6}}\ (?:[A-Z]\w*\ ){{1,3}}
          (?=(?i:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Boulevard|Square|Way)\b))
      | (?P<amount>\b\d{{1,3}}(?:,\d{{3}})+(?:\.\d\d?)?\b(?!{_SEPARATOR}\d))
      | (?P<number>(?:[^\W\d]{{1,8}}-?|\+)?\d(?:{_SEPARATOR}{{0,3}}\d){{4,}}\w*)""",
    re.VERBOSE,
)
"""The name of the group that matches is the identifier's category. An amount such as 20,000 is none."""
_FEWEST_PHONE_DIGITS = 7


class Span(NamedTuple):
    """The characters text[start:end] hold a name or an identifier."""

    start: int
    end: int
    category: str
    """What it is, such as "person" or "email"."""


def _find_phone_numbers(text: str) -> list[Span]:
    """Return the numbers that can be dialled, with their country codes and extensions."""
    if len(re.findall(r"\d", text)) < _FEWEST_PHONE_DIGITS:
        return []
    from phonenumbers import PhoneNumberMatcher

    return [Span(match.start, match.end, "number") for match in PhoneNumberMatcher(text, "US")]


def find_identifiers(text: str) -> list[Span]:
    """Return the links, email addresses, handles, street addresses and long numbers. They may overlap."""
    spans = [Span(match.start(), match.end(), str(match.lastgroup)) for match in _IDENTIFIER.finditer(text)]
    return [span for span in spans if span.category != "amount"] + _find_phone_numbers(text)
