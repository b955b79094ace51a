"""The outcome of one check, and the claim that it is held against."""

import math
from dataclasses import dataclass

from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.protocols import HasDistance, offers

Pair = tuple[str, str]
"""Two texts that a check tries to tell apart."""


@dataclass(frozen=True)
class Check:
    """The outcome of one check. Its fields are the columns of the audit's table."""

    check: str
    """The name of the check, such as "game"."""
    subject: str
    """What it was run on, such as "pair 1"."""
    claimed: float
    """The most that the guarantee allows here; infinite where it promises nothing."""
    lower_bound: float
    """The true epsilon is at least this."""
    reachable: float = math.inf
    """The largest bound that this check could have shown."""
    trials: int = 0
    evidence: str = ""
    """What was seen. It never holds words of the pair or of its rewrites, which may be the user's."""
    detectable: float = math.nan
    """The smallest true epsilon that a game would flag four times in five, on the most telling output."""

    @property
    def verdict(self) -> str:
        """What the check says of the claim. It is inconclusive if it could not have found a violation."""
        if math.isinf(self.claimed):
            return "no claim"
        claimed_with_rounding = self.claimed * (1 + 1e-9) + 1e-9
        if self.lower_bound > claimed_with_rounding:
            return "violated"
        has_power = self.reachable > self.claimed and not math.isinf(self.detectable)
        return "not refuted" if has_power else "inconclusive"


def claimed_epsilon(mechanism: Mechanism, pair: Pair) -> float:
    """Return the largest loss between the two texts that the mechanism's guarantee allows."""
    guarantee = mechanism.guarantee()
    if guarantee.notion != "none" and offers(mechanism, HasDistance):
        return min(guarantee.epsilon * mechanism.distance(*pair), guarantee.epsilon_per_document)
    first_words, second_words = (len(text.split()) for text in pair)
    if guarantee.notion == "pure" and guarantee.unit == "word" and first_words == second_words:
        # All words count, since each one's rewrite may depend on the others.
        return min(guarantee.epsilon * first_words, guarantee.epsilon_per_document)
    return guarantee.epsilon_per_document
