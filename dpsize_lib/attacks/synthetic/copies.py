"""Copies: the real rows of which a synthetic file holds a run of words or an identifier."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.mechanisms.text.identifiers import find_identifiers

_RUN_WORDS = 8
_LONG_IDENTIFIER = 9
"""Nobody writes another's identifier of so many letters and digits by chance. Two years have only eight."""


def _identifiers(text: str) -> set[str]:
    """Return a text's identifiers, without their case and separators."""
    text = text[:READ_CHARACTERS]
    return {"".join(plain_words(text[span.start : span.end])) for span in find_identifiers(text)}


def _telling_parts(text: str) -> set[str]:
    """Return a text's runs of words and its identifiers."""
    words = plain_words(text[:READ_CHARACTERS])
    runs = {" ".join(words[start : start + _RUN_WORDS]) for start in range(len(words) - _RUN_WORDS + 1)}
    return runs | _identifiers(text)


def _mark_holders(
    real: Iterable[str], persons: np.ndarray, parts: set[str], parts_of: Callable[[str], set[str]]
) -> np.ndarray:
    """Mark the real texts that have one of these parts, which no other person wrote."""
    rows_by_part = defaultdict(list)
    for row, text in enumerate(real if parts else ()):
        for part in parts_of(text) & parts:
            rows_by_part[part].append(row)
    is_marked = np.zeros(len(persons), bool)
    for rows in rows_by_part.values():
        if len(set(persons[rows])) == 1:
            is_marked[rows] = True
    return is_marked


def mark_copied(real: Iterable[str], persons: np.ndarray, synthetic: Sequence[str]) -> np.ndarray:
    """Mark the real texts of which the file holds a run of words or an identifier."""
    return _mark_holders(real, persons, set().union(*map(_telling_parts, synthetic)), _telling_parts)


def mark_identified(
    real: Iterable[str], persons: np.ndarray, synthetic: Sequence[str], pool: Sequence[str]
) -> np.ndarray:
    """Mark the real texts of which the file holds a long identifier that it has not from its public pool."""
    identifiers = set().union(*map(_identifiers, synthetic)).difference(*map(_identifiers, pool))
    long_identifiers = {identifier for identifier in identifiers if len(identifier) >= _LONG_IDENTIFIER}
    return _mark_holders(real, persons, long_identifiers, _identifiers)
