"""The account of a mechanism that rewrites in pieces: do the losses of its real calls fit its claim?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dpsize_lib.audit.checks import Check, Pair, claimed_epsilon
from dpsize_lib.audit.exact import exact_checks
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.models.gaussian import analytic_sigma, gaussian_epsilon


def _calls(mechanism: Any, text: str) -> list[tuple[Mechanism, str]]:
    seen = list[tuple[Mechanism, str]]()

    def watch(part: Mechanism, pieces: list[str]) -> list[str]:
        seen.extend((part, piece) for piece in pieces)
        return pieces

    mechanism.rewrite_pieces([text], watch)
    return seen


def _composed(losses: Sequence[float], delta: float) -> float:
    """Pure losses add up. Those with a delta are of Gaussian noise, whose precisions do."""
    if not delta or not 0 < sum(losses) < math.inf:
        return sum(losses)
    return gaussian_epsilon(
        sum(analytic_sigma(loss, delta, 1) ** -2 for loss in losses if loss) ** -0.5, delta
    )


def piece_checks(
    mechanism: Any, pairs: Sequence[Pair], risk: float, rng: np.random.Generator
) -> Iterator[Check]:
    """For each pair, the exact checks of the pieces' mechanism, and what they come to over all pieces."""
    for number, pair in enumerate(pairs, start=1):
        subject, claim = f"pair {number}", claimed_epsilon(mechanism, pair)
        first, second = (_calls(mechanism, text) for text in pair)
        if len(first) != len(second):
            yield Check(
                "pieces", subject, claim, math.inf, evidence="the texts differ in their number of pieces"
            )
            continue
        losses, reached = [], dict[Mechanism, float]()
        for (part, one), (_, other) in zip(first, second, strict=True):
            if part not in reached:
                checks = list(exact_checks(part, [(one, other)], risk / len(pairs), rng))
                yield from (replace(check, subject=f"a piece of {subject}") for check in checks)
                shares = (one.lower_bound / one.claimed for one in checks if 0 < one.claimed < math.inf)
                reached[part] = max(shares, default=0.0)
            if reached[part] and one != other:
                losses.append(reached[part] * claimed_epsilon(part, (one, other)))
        total = _composed(losses, mechanism.guarantee().delta)
        yield Check("pieces", subject, claim, total, evidence=f"{len(first)} pieces, each at its worst")
