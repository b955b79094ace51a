"""The account of a mechanism that rewrites in pieces: do the losses of its real calls fit its claim?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dpsize_lib.audit.checks import Check, Pair, claimed_epsilon
from dpsize_lib.audit.exact import exact_checks
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.models.gaussian import analytic_sigma, gaussian_epsilon
from dpsize_lib.mechanisms.protocols import WritesPieces


class _Call(NamedTuple):
    """One piece of a text, and the mechanism that is given it."""

    mechanism: Mechanism
    piece: str


def _watch_calls(mechanism: WritesPieces, text: str) -> list[_Call]:
    """Return the calls that rewriting the text would make, without making them."""
    calls: list[_Call] = []

    def record(piece_mechanism: Mechanism, pieces: list[str]) -> list[str]:
        calls.extend(_Call(piece_mechanism, piece) for piece in pieces)
        return pieces

    mechanism.rewrite_pieces([text], record)
    return calls


def _compose(losses: Sequence[float], delta: float) -> float:
    """Return the loss of all pieces together.

    Pure losses add up. Those with a delta are of Gaussian noise, whose precisions do.
    """
    total = sum(losses)
    if not delta or not 0 < total < math.inf:
        return total
    precision = sum(analytic_sigma(loss, delta, 1) ** -2 for loss in losses if loss)
    return gaussian_epsilon(precision**-0.5, delta)


def _share_of_claim_reached(checks: Sequence[Check]) -> float:
    """Return the largest share of its claim that the lower bound of any of these checks reaches."""
    shares = [check.lower_bound / check.claimed for check in checks if 0 < check.claimed < math.inf]
    return max(shares, default=0.0)


def _check_pair(
    mechanism: Any, pair: Pair, subject: str, risk: float, rng: np.random.Generator
) -> Iterator[Check]:
    """Yield the exact checks of each mechanism that gets a piece, and then the loss over all pieces."""
    claimed = claimed_epsilon(mechanism, pair)
    first_calls, second_calls = (_watch_calls(mechanism, text) for text in pair)
    if len(first_calls) != len(second_calls):
        yield Check(
            "pieces", subject, claimed, math.inf, evidence="the texts differ in their number of pieces"
        )
        return

    losses = []
    share_reached: dict[Mechanism, float] = {}
    for first, second in zip(first_calls, second_calls, strict=True):
        pieces = (first.piece, second.piece)
        if first.mechanism not in share_reached:
            checks = list(exact_checks(first.mechanism, [pieces], risk, rng))
            for check in checks:
                yield replace(check, subject=f"a piece of {subject}")
            share_reached[first.mechanism] = _share_of_claim_reached(checks)
        share = share_reached[first.mechanism]
        if share and first.piece != second.piece:
            losses.append(share * claimed_epsilon(first.mechanism, pieces))
    total = _compose(losses, mechanism.guarantee().delta)
    yield Check("pieces", subject, claimed, total, evidence=f"{len(first_calls)} pieces, each at its worst")


def piece_checks(
    mechanism: Any, pairs: Sequence[Pair], risk: float, rng: np.random.Generator
) -> Iterator[Check]:
    """Yield for each pair the exact checks of the pieces' mechanism, and their total over all pieces."""
    for number, pair in enumerate(pairs, start=1):
        yield from _check_pair(mechanism, pair, f"pair {number}", risk / len(pairs), rng)
