"""A privacy guarantee as a value: its notion, its unit and its loss."""

import math
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from typing import Literal

NOT_COVERED = (
    "No guarantee covers labels, attributes, a second text or any other column. Losses add up over an "
    "author's texts, and over all variants of a text that are released."
)
NOT_STATEMENTS = (
    "A rewrite is not its author's statement. It can say things, even harmful ones, that they never wrote."
)
OWN_DESIGN = "This design is dpsize's own, and is not peer reviewed."


def format_loss(value: float) -> str:
    """Four significant digits or a whole number, rounded up so that a printed loss is never too small."""
    if math.isinf(value):
        return "inf"
    digits = max(4, len(str(int(value))))
    return f"{float(Context(prec=digits, rounding=ROUND_CEILING).create_decimal(repr(float(value)))):.15g}"


@dataclass(frozen=True)
class Guarantee:
    notion: Literal["pure", "approximate", "metric", "none"]
    unit: str
    """What one `epsilon` is spent on."""
    epsilon: float
    delta: float = 0.0
    epsilon_per_document: float = math.nan
    """The loss between any two texts. If not given, `epsilon` for the unit "document", and else infinite."""
    caveats: tuple[str, ...] = ()
    parameters: dict[str, float] = field(default_factory=dict)
    """The numbers from which the loss follows."""
    epsilon_per_token: float = math.nan
    """The loss of one generated token, or the most that changing one word can cost. NaN if not stated."""
    unchanged: float = math.nan
    """For metric DP, the chance that a protected word comes out as it went in."""
    claimed: bool = False
    """Whether it is a user's statement, which dpsize passes on and has not derived."""

    def __post_init__(self) -> None:
        if self.notion not in ("pure", "approximate", "metric", "none"):
            raise ValueError("the notion must be pure, approximate, metric or none")
        if not (self.epsilon >= 0 and 0 <= self.delta < 1) or self.epsilon_per_document < 0:
            raise ValueError("epsilon must not be negative or NaN, and delta must be from 0 to below 1")
        if self.notion == "pure" and self.delta:
            raise ValueError("pure DP has no delta")
        if isinstance(self.caveats, str):
            raise ValueError("caveats must be a tuple of sentences")
        whole = self.unit == "document" and self.notion != "metric"
        if whole and self.epsilon_per_document > self.epsilon:
            raise ValueError("with the unit 'document', epsilon_per_document cannot exceed epsilon")
        if math.isnan(self.epsilon_per_document):
            object.__setattr__(self, "epsilon_per_document", self.epsilon if whole else math.inf)
        if (self.notion == "none") != math.isinf(self.epsilon):
            raise ValueError("epsilon is infinite exactly when there is no guarantee")

    def __str__(self) -> str:
        if self.notion == "none":
            return " ".join(("No privacy guarantee.", *self.caveats))
        text = f"{self.notion.capitalize()} DP: epsilon {format_loss(self.epsilon)} per {self.unit}"
        if self.delta:
            text += f", delta {format_loss(self.delta)}"
        if self.unit != "document" and math.isfinite(self.epsilon_per_document):
            text += f", {format_loss(self.epsilon_per_document)} per document"
        return " ".join((*["Claimed, and not verified by dpsize:"] * self.claimed, f"{text}.", *self.caveats))


def no_guarantee(*reasons: str, unit: str = "document") -> Guarantee:
    return Guarantee("none", unit, math.inf, 0.0, math.inf, reasons, epsilon_per_token=math.inf)


NO_NOISE = no_guarantee("The noise is off.")
