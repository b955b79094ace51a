"""Cutting a text, at the ends of its sentences, into pieces that fit a model."""

import re
from collections.abc import Callable, Iterator

_BETWEEN_SENTENCES = re.compile(
    r"(?<=[.!?\u2026])\s"  # a space after a sentence's last mark
    r"|(?<=[.!?\u2026][\"')\]\u201d\u2019])\s"  # the same after a closing quote or bracket
    r"|(?<=[\u3002\uff01\uff1f])"  # Chinese and Japanese marks, which no space follows
    r"|\n"
)


def _sentences(text: str) -> Iterator[str]:
    """Yield the sentences that are not blank, with single spaces between their words."""
    for sentence in _BETWEEN_SENTENCES.split(text):
        words = sentence.split()
        if words:
            yield " ".join(words)


def _halves(text: str) -> tuple[str, str]:
    """Return the two halves of a text, cut between words if it has several."""
    words = text.split()
    if len(words) > 1:
        middle = len(words) // 2
        return " ".join(words[:middle]), " ".join(words[middle:])
    middle = len(text) // 2
    return text[:middle], text[middle:]


def _fitting_parts(sentence: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Halve the sentence until each part fits or is a single character, and yield the parts in order."""
    if len(sentence) < 2 or fits(sentence):
        yield sentence
        return
    for half in _halves(sentence):
        yield from _fitting_parts(half, fits)


def cut_into_pieces(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Return the text in pieces of as many whole sentences as fit.

    A longer sentence is halved until its parts fit. A blank text gives one empty piece.
    """
    pieces: list[str] = []
    for sentence in _sentences(text):
        for part in _fitting_parts(sentence, fits):
            if pieces and fits(f"{pieces[-1]} {part}"):
                pieces[-1] += f" {part}"
            else:
                pieces.append(part)
    return pieces or [""]
