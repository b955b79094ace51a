"""The outcome of one check, and the claim that it is held against."""

import math
from dataclasses import dataclass

from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.protocols import (
    HasDistance,
    offers,
)

Pair = tuple[str, str]


@dataclass(frozen=True)
class Check:
    check: str
    subject: str
    claimed: float
    """The most that the guarantee allows here; infinite where it promises nothing."""
    lower_bound: float
    """The true epsilon is at least this."""
    reachable: float = math.inf
    """The largest bound that this check could have shown."""
    trials: int = 0
    evidence: str = ""
    """Never holds words of the pair or of its rewrites, which may be the user's."""
    detectable: float = math.nan
    """The smallest true epsilon that a game would flag four times in five, on the most telling output."""

    @property
    def verdict(self) -> str:
        if math.isinf(self.claimed):
            return "no claim"
        if self.lower_bound > self.claimed * (1 + 1e-9) + 1e-9:
            return "violated"
        has_power = self.reachable > self.claimed and not math.isinf(self.detectable)
        return "not refuted" if has_power else "inconclusive"


def claimed_epsilon(mechanism: Mechanism, pair: Pair) -> float:
    guarantee = mechanism.guarantee()
    if guarantee.notion != "none" and offers(mechanism, HasDistance):
        return min(guarantee.epsilon * mechanism.distance(*pair), guarantee.epsilon_per_document)
    first, second = (len(text.split()) for text in pair)
    if guarantee.notion == "pure" and guarantee.unit == "word" and first == second:
        # All words count, since each one's rewrite may depend on the others.
        return min(guarantee.epsilon * first, guarantee.epsilon_per_document)
    return guarantee.epsilon_per_document
