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

_REMEMBERED_TEXTS = 50_000
_AUDIT_SENTENCES = ("We want peace now.", "They need more work.")


class InPieces:
    """Wraps a mechanism so that it rewrites a text piece by piece. Each piece gives one line of output."""

    def __init__(self, mechanism: Any, piece_tokens: int) -> None:
        """Wrap a mechanism that has `settings` and the ability `ReadsPart`. Its other abilities vary."""
        self.inner = mechanism
        self.piece_tokens = piece_tokens
        self.settings = mechanism.settings
        self.shard_size = max(1, mechanism.shard_size // 4)
        self._shares_budget = offers(mechanism, SharesBudget) and self.settings.noise
        self._mechanism_by_piece_count: dict[int, Any] = {1: mechanism}
        self._pieces_of: dict[str, list[str]] = {}

    def pieces(self, text: str) -> list[str]:
        """Return the pieces of a text. They are remembered, since the attacks ask for a text many times."""
        if text not in self._pieces_of:
            if len(self._pieces_of) > _REMEMBERED_TEXTS:
                self._pieces_of.clear()
            room = min(self.piece_tokens, self.inner.room())
            self._pieces_of[text] = cut_into_pieces(
                text, lambda piece: self.inner.count_tokens(piece) <= room
            )
        return self._pieces_of[text]

    def piece_mechanism(self, piece_count: int) -> Any:
        """Return the mechanism that rewrites each piece of a text with so many pieces."""
        if not self._shares_budget:
            return self.inner
        if piece_count not in self._mechanism_by_piece_count:
            self._mechanism_by_piece_count[piece_count] = self.inner.shared_among(piece_count)
        return self._mechanism_by_piece_count[piece_count]

    def guarantee(self) -> Guarantee:
        """Return the guarantee for a whole text, which holds only for a given number of pieces."""
        guarantee = self.inner.guarantee()
        if guarantee.notion == "none":
            return guarantee

        if self._shares_budget:
            cost = "They share the budget."
            guarantee = replace(
                guarantee,
                unit="document of a given number of pieces",
                epsilon_per_token=math.nan,
                parameters={},
            )
        elif math.isfinite(guarantee.epsilon_per_document):
            cost = f"Each costs up to {format_loss(guarantee.epsilon_per_document)}, and these losses add up."
        else:
            cost = (
                "The number of tokens in each shows. Between texts that agree in all of these, the loss is "
                "epsilon times their total."
            )
            guarantee = replace(guarantee, caveats=())  # they speak of the length of one piece

        caveat = (
            f"A text is rewritten in pieces of up to {self.piece_tokens} tokens. {cost} The number of pieces "
            "is not protected: no bound holds between texts that differ in it."
        )
        return replace(
            guarantee,
            epsilon_per_document=math.inf,
            caveats=(caveat, *guarantee.caveats),
            parameters=guarantee.parameters | {"piece_tokens": self.piece_tokens},
        )

    def distance(self, first: str, second: str) -> float:
        """Return the multiple of epsilon that bounds the loss between two texts."""
        first_pieces = self.pieces(first)
        second_pieces = self.pieces(second)
        if len(first_pieces) != len(second_pieces):
            return math.inf
        if self._shares_budget:
            return 1.0
        if offers(self.inner, HasDistance):
            return sum(map(self.inner.distance, first_pieces, second_pieces))
        per_piece = self.inner.guarantee()
        return len(first_pieces) * per_piece.epsilon_per_document / per_piece.epsilon

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Return a pair of texts of two pieces and a pair of three, which differ in every piece."""
        pairs = []
        for piece_count in (2, 3):
            first = self._repeat_to_fill(_AUDIT_SENTENCES[0], piece_count)
            second = self._repeat_to_fill(_AUDIT_SENTENCES[1], piece_count)
            pairs.append((first, second))
        return pairs

    def _repeat_to_fill(self, sentence: str, piece_count: int) -> str:
        """Return the sentence, repeated until it makes so many pieces."""
        text = sentence
        while len(self.pieces(text)) < piece_count:
            text += f" {sentence}"
        return text

    def rewrite_pieces(self, texts: Sequence[str], write: WritePieces) -> list[str]:
        """Return the rewrites, calling `write` once for each mechanism with all the pieces that it gets."""
        pieces_by_row = [self.pieces(text) for text in texts]
        rows_by_mechanism: dict[Mechanism, list[int]] = defaultdict(list)
        for row, pieces in enumerate(pieces_by_row):
            rows_by_mechanism[self.piece_mechanism(len(pieces))].append(row)

        rewrites = [""] * len(texts)
        for mechanism, rows in rows_by_mechanism.items():
            rewritten_pieces = iter(write(mechanism, _concatenate(pieces_by_row, rows)))
            for row in rows:
                lines = [_as_one_line(next(rewritten_pieces)) for _ in pieces_by_row[row]]
                rewrites[row] = "\n".join(lines)
        return rewrites

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        def write(mechanism: Mechanism, pieces: list[str]) -> list[str]:
            return mechanism.rewrite(pieces, rng.spawn(1)[0])

        return self.rewrite_pieces(texts, write)

    def check_corpus(self, texts: Iterable[str], name: str) -> None:
        """Raise a DpsizeError if the guarantee of the mechanism inside would not hold for these texts."""
        check_mechanism(self.inner, texts, name)

    def provenance(self) -> dict[str, Any]:
        return self.inner.provenance()


class InScoredPieces(InPieces):
    """Wraps a mechanism that gives a likelihood, so that the attacks lose nothing by the pieces."""

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Return for each pair the log of the chance that the text gets this rewrite.

        That is the sum over its pieces. A rewrite with another number of lines is impossible.
        """
        text_of_pair, distinct_texts = pd.factorize(np.array(texts, dtype=object))
        rewrite_of_pair, distinct_rewrites = pd.factorize(np.array(rewrites, dtype=object))
        pieces_by_text = [self.pieces(text) for text in distinct_texts]
        lines_by_rewrite = [rewrite.split("\n") for rewrite in distinct_rewrites]
        piece_counts = np.array([len(pieces) for pieces in pieces_by_text], dtype=int)[text_of_pair]
        line_counts = np.array([len(lines) for lines in lines_by_rewrite], dtype=int)[rewrite_of_pair]
        possible = piece_counts == line_counts

        log_likelihoods = np.full(len(texts), -np.inf)
        for piece_count in np.unique(piece_counts[possible]).tolist():
            pairs = np.flatnonzero(possible & (piece_counts == piece_count))
            pieces = _concatenate(pieces_by_text, text_of_pair[pairs])
            lines = _concatenate(lines_by_rewrite, rewrite_of_pair[pairs])
            by_piece = self.piece_mechanism(piece_count).log_likelihood(pieces, lines)
            log_likelihoods[pairs] = by_piece.reshape(-1, piece_count).sum(axis=1)
        return log_likelihoods


def _concatenate(pieces_by_row: list[list[str]], rows: Iterable[int]) -> list[str]:
    """Return the pieces of these rows in one list."""
    return [piece for row in rows for piece in pieces_by_row[row]]


def _as_one_line(text: str) -> str:
    return " ".join(text.split())


def in_pieces(mechanism: Mechanism, piece_tokens: int) -> InPieces:
    """Wrap a mechanism so that it rewrites in pieces, keeping its likelihood if it gives one."""
    if offers(mechanism, GivesLikelihood):
        return InScoredPieces(mechanism, piece_tokens)
    return InPieces(mechanism, piece_tokens)
