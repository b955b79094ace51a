"""Rewriting a whole document in pieces, each of which fits the mechanism's model.

A budget keeps its unit. One per token adds up over the pieces, and one per document is shared among them.
The cuts follow the text, so either bound holds only between texts with equally many pieces.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.mechanisms.guarantee import Guarantee, format_loss
from dpsize_lib.mechanisms.protocols import (
    GivesLikelihood,
    HasDistance,
    Mechanism,
    SharesBudget,
    WritePieces,
    check_mechanism,
    offers,
)
from dpsize_lib.neural.cutting import cut_into_pieces

_REMEMBERED = 50_000
_AUDIT_SENTENCES = "We want peace now.", "They need more work."


class InPieces:
    """Each piece's rewrite is one line of the output."""

    def __init__(self, mechanism: Any, piece_tokens: int) -> None:
        """`mechanism` has the ability `ReadsPart`."""
        self.base, self.piece_tokens, self.settings = mechanism, piece_tokens, mechanism.settings
        self.shard_size = max(1, mechanism.shard_size // 4)
        self._shares = offers(mechanism, SharesBudget) and self.settings.noise
        self._parts: dict[int, Any] = {1: mechanism}
        self._pieces: dict[str, list[str]] = {}

    def pieces(self, text: str) -> list[str]:
        """Remembered, since the attacks ask for a text many times."""
        if text not in self._pieces:
            if len(self._pieces) > _REMEMBERED:
                self._pieces.clear()
            room = min(self.piece_tokens, self.base.room())
            self._pieces[text] = cut_into_pieces(text, lambda piece: self.base.count_tokens(piece) <= room)
        return self._pieces[text]

    def part(self, count: int) -> Any:
        """The mechanism for each piece of a text that has so many."""
        if (count := count if self._shares else 1) not in self._parts:
            self._parts[count] = self.base.shared_among(count)
        return self._parts[count]

    def guarantee(self) -> Guarantee:
        one = self.base.guarantee()
        if one.notion == "none":
            return one
        caveats = one.caveats
        if self._shares:
            cost = "They share the budget."
        elif math.isfinite(one.epsilon_per_document):
            cost = f"Each costs up to {format_loss(one.epsilon_per_document)}, and these losses add up."
        else:
            caveats = ()  # they speak of the length of one piece
            cost = (
                "The number of tokens in each shows. Between texts that agree in all of these, the loss is "
                "epsilon times their total."
            )
        said = (
            f"A text is rewritten in pieces of up to {self.piece_tokens} tokens. {cost} The number of pieces "
            "is not protected: no bound holds between texts that differ in it."
        )
        return replace(
            one,
            unit="document of a given number of pieces" if self._shares else one.unit,
            epsilon_per_document=math.inf,
            epsilon_per_token=math.nan if self._shares else one.epsilon_per_token,
            caveats=(said, *caveats),
            parameters=({} if self._shares else one.parameters) | {"piece_tokens": self.piece_tokens},
        )

    def distance(self, first: str, second: str) -> float:
        one, other = self.pieces(first), self.pieces(second)
        if len(one) != len(other):
            return math.inf
        if self._shares:
            return 1.0
        if offers(self.base, HasDistance):
            return sum(map(self.base.distance, one, other))
        stated = self.base.guarantee()
        return len(one) * stated.epsilon_per_document / stated.epsilon

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Texts of two pieces and of three, which differ in every piece."""

        def text(sentence: str, count: int) -> str:
            found = sentence
            while len(self.pieces(found)) < count:
                found += f" {sentence}"
            return found

        one, other = _AUDIT_SENTENCES
        return [(text(one, count), text(other, count)) for count in (2, 3)]

    def rewrite_pieces(self, texts: Sequence[str], write: WritePieces) -> list[str]:
        cut, rows_of = list(map(self.pieces, texts)), defaultdict[Any, list[int]](list)
        for row, pieces in enumerate(cut):
            rows_of[self.part(len(pieces))].append(row)
        rewrites = [""] * len(texts)
        for part, rows in rows_of.items():
            written = iter(write(part, [piece for row in rows for piece in cut[row]]))
            for row in rows:
                rewrites[row] = "\n".join(" ".join(next(written).split()) for _ in cut[row])
        return rewrites

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        return self.rewrite_pieces(texts, lambda part, pieces: part.rewrite(pieces, rng.spawn(1)[0]))

    def check_corpus(self, texts: Iterable[str], name: str) -> None:
        check_mechanism(self.base, texts, name)

    def provenance(self) -> dict[str, Any]:
        return self.base.provenance()


class InScoredPieces(InPieces):
    """For a mechanism that gives a likelihood, so that the attacks lose nothing by the pieces."""

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        (text_of, distinct), (rewrite_of, written) = (
            pd.factorize(np.array(side, dtype=object)) for side in (texts, rewrites)
        )
        before, after = list(map(self.pieces, distinct)), [text.split("\n") for text in written]
        counts, lines = (np.array(list(map(len, side)), dtype=int) for side in (before, after))
        counts = np.where(counts[text_of] == lines[rewrite_of], counts[text_of], 0)
        logs = np.full(len(texts), -np.inf)
        for count in np.unique(counts[counts > 0]).tolist():
            rows = np.flatnonzero(counts == count)
            found = self.part(count).log_likelihood(
                [piece for row in text_of[rows] for piece in before[row]],
                [piece for row in rewrite_of[rows] for piece in after[row]],
            )
            logs[rows] = found.reshape(-1, count).sum(axis=1)
        return logs


def in_pieces(mechanism: Mechanism, piece_tokens: int) -> InPieces:
    return (InScoredPieces if offers(mechanism, GivesLikelihood) else InPieces)(mechanism, piece_tokens)
