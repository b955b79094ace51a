"""Cutting a text, at the ends of its sentences, into pieces that fit a model."""

import re
from collections.abc import Callable, Iterator

_BETWEEN_SENTENCES = re.compile(
    r"(?<=[.!?\u2026])\s|(?<=[.!?\u2026][\"')\]\u201d\u2019])\s|(?<=[\u3002\uff01\uff1f])|\n"
)


def _halves(text: str) -> tuple[str, str]:
    if len(words := text.split()) > 1:
        return " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
    return text[: len(text) // 2], text[len(text) // 2 :]


def cut_into_pieces(text: str, fits: Callable[[str], bool]) -> list[str]:
    """As many whole sentences to a piece as fit. A longer sentence is halved until its parts do."""

    def parts(sentence: str) -> Iterator[str]:
        if len(sentence) < 2 or fits(sentence):
            yield sentence
        else:
            for half in _halves(sentence):
                yield from parts(half)

    pieces = list[str]()
    for sentence in filter(str.strip, _BETWEEN_SENTENCES.split(text)):
        for part in parts(" ".join(sentence.split())):
            if pieces and fits(longer := f"{pieces[-1]} {part}"):
                pieces[-1] = longer
            else:
                pieces.append(part)
    return pieces or [""]
