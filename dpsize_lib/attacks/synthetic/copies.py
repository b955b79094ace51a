"""Copies: the real rows of which a synthetic file holds a run of words or an identifier."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.mechanisms.text.names import find_identifiers

RUN_WORDS = 8


def _telling_parts(text: str) -> set[str]:
    """Return a text's runs of words, and its identifiers without their case and separators."""
    text = text[:READ_CHARACTERS]
    words = plain_words(text)
    runs = {" ".join(words[start : start + RUN_WORDS]) for start in range(len(words) - RUN_WORDS + 1)}
    identifiers = {"".join(plain_words(text[span.start : span.end])) for span in find_identifiers(text)}
    return runs | identifiers


def mark_copied(real: Iterable[str], persons: np.ndarray, synthetic: Sequence[str]) -> np.ndarray:
    """Mark the real texts of which the file holds a part that no other person wrote."""
    synthetic_parts = set().union(*map(_telling_parts, synthetic))
    rows_by_part = defaultdict(list)
    for row, text in enumerate(real):
        for part in _telling_parts(text) & synthetic_parts:
            rows_by_part[part].append(row)
    is_copied = np.zeros(len(persons), bool)
    for rows in rows_by_part.values():
        if len(set(persons[rows])) == 1:
            is_copied[rows] = True
    return is_copied
