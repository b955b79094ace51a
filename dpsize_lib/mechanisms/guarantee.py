"""A privacy guarantee as a value: its notion, its unit and its loss."""

import math
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from typing import Literal

NOT_COVERED = (
    "No guarantee covers labels, attributes, a second text or any other column. Losses add up over an "
    "author's texts, and over all variants of a text that are released."
)
ALL_COVERED = (
    "A synthesizer's guarantee covers all of a person's texts and labels, the labels' shares and the number "
    "of rows."
)
NOT_STATEMENTS = (
    "A rewrite is not its author's statement. It can say things, even harmful ones, that they never wrote."
)
NOBODYS_ROWS = "A synthetic text stands for no person in the corpus, and is nobody's statement."
PER_PERSON = "person"
"""The unit of a synthesizer's guarantee: all that one person has in the corpus, or has not."""
OWN_DESIGN = "This design is dpsize's own, and is not peer reviewed."


def format_loss(value: float) -> str:
    """Return a loss as text, with four significant digits or as a whole number.

    It is rounded up, so that a printed loss is never too small.
    """
    if math.isinf(value):
        return "inf"
    digits = max(4, len(str(int(value))))
    rounding_up = Context(prec=digits, rounding=ROUND_CEILING)
    rounded = rounding_up.create_decimal(repr(float(value)))
    return f"{float(rounded):.15g}"


@dataclass(frozen=True)
class Guarantee:
    """What a mechanism promises about the privacy of a text. `str` gives it in sentences."""

    notion: Literal["pure", "approximate", "metric", "none"]
    """The form of differential privacy, or "none" with an infinite epsilon.

    One that works word by word is "metric" if its loss grows with a distance between words, and else "pure".
    """
    unit: str
    """What one `epsilon` is spent on. "document" bounds a whole text, and "word" is audited word by word."""
    epsilon: float
    delta: float = 0.0
    epsilon_per_document: float = math.nan
    """The loss between any two texts. If not given, `epsilon` for the unit "document", and else infinite."""
    caveats: tuple[str, ...] = ()
    """Sentences that say what the guarantee leaves open."""
    parameters: dict[str, float] = field(default_factory=dict)
    """The numbers from which the loss follows."""
    epsilon_per_token: float = math.nan
    """The loss of one generated token, or the most that changing one word can cost. NaN if not stated."""
    unchanged: float = math.nan
    """For metric DP, the chance that a protected word comes out as it went in."""
    claimed: bool = False
    """Whether it is a user's statement, which dpsize passes on and has not derived."""

    def __post_init__(self) -> None:
        """Refuse a guarantee that contradicts itself, and fill in `epsilon_per_document`."""
        if self.notion not in ("pure", "approximate", "metric", "none"):
            raise ValueError("the notion must be pure, approximate, metric or none")
        in_range = self.epsilon >= 0 and 0 <= self.delta < 1  # false for NaN
        if not in_range or self.epsilon_per_document < 0:
            raise ValueError("epsilon must not be negative or NaN, and delta must be from 0 to below 1")
        if self.notion == "pure" and self.delta:
            raise ValueError("pure DP has no delta")
        if isinstance(self.caveats, str):
            raise ValueError("caveats must be a tuple of sentences")

        bounds_any_two_texts = self.unit == "document" and self.notion != "metric"
        if bounds_any_two_texts and self.epsilon_per_document > self.epsilon:
            raise ValueError("with the unit 'document', epsilon_per_document cannot exceed epsilon")
        if math.isnan(self.epsilon_per_document):
            per_document = self.epsilon if bounds_any_two_texts else math.inf
            object.__setattr__(self, "epsilon_per_document", per_document)  # the class is frozen
        if (self.notion == "none") != math.isinf(self.epsilon):
            raise ValueError("epsilon is infinite exactly when there is no guarantee")

    def __str__(self) -> str:
        if self.notion == "none":
            return " ".join(["No privacy guarantee.", *self.caveats])
        statement = f"{self.notion.capitalize()} DP: epsilon {format_loss(self.epsilon)} per {self.unit}"
        if self.delta:
            statement += f", delta {format_loss(self.delta)}"
        if self.unit != "document" and math.isfinite(self.epsilon_per_document):
            statement += f", {format_loss(self.epsilon_per_document)} per document"
        if self.claimed:
            statement = f"Claimed, and not verified by dpsize: {statement}"
        return " ".join([f"{statement}.", *self.caveats])


def no_guarantee(*reasons: str, unit: str = "document") -> Guarantee:
    """Return the guarantee of a mechanism that promises nothing, with the reasons as its caveats."""
    return Guarantee(
        notion="none",
        unit=unit,
        epsilon=math.inf,
        epsilon_per_document=math.inf,
        caveats=reasons,
        epsilon_per_token=math.inf,
    )


NO_NOISE = no_guarantee("The noise is off.")
