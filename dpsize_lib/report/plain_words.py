"""Results and guarantees in sentences that need no knowledge of differential privacy."""

import math
from typing import Any

from dpsize_lib.config.datasets import KeywordLabel, VaderLabel
from dpsize_lib.mechanisms.guarantee import NOT_STATEMENTS, format_loss

NOT_PROMISED = f"No guarantee covers other columns or the number of rows. {NOT_STATEMENTS}"
CLAIMED = "What follows is claimed by the mechanism's maker, and dpsize has not verified it."
EPSILON = "Epsilon bounds what anyone can learn from the rewrites, whatever else they know. Smaller is safer."
_VACUOUS = 20
"""Beyond this epsilon, the odds allow one text to be picked out of hundreds of millions."""


def roles(dataset: Any) -> str:
    """What the label and the attribute of a dataset's settings are."""
    label, attribute = getattr(dataset, "label", None), dataset.attribute
    kinds: dict[type, str] = {
        VaderLabel: "each text's sentiment",
        KeywordLabel: "each text's class by keywords",
    }
    kept = f"'{label}'" if isinstance(label, str) else kinds.get(type(label), "the corpus's own")
    hidden = f"'{attribute}'" if isinstance(attribute, str) else "the corpus's own"
    said = [f"The label, which should stay predictable, is {kept}."] * (label is not False)
    return " ".join(said + [f"The attribute, which should stay hidden, is {hidden}."] * bool(attribute))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _odds(epsilon: float, delta: float) -> str:
    if epsilon > _VACUOUS:
        return "which is too large to rule out any attack"
    but = f", give or take a small allowance (delta {format_loss(delta)})" * bool(delta)
    return (
        "so the odds of any guess about the wording can grow at most "
        f"{math.ceil(math.exp(epsilon)):,}-fold{but}"
    )


def per_document(epsilon: float, delta: float, notion: str) -> str:
    if notion == "none":
        return "There is no guarantee."
    if math.isinf(epsilon):
        return (
            "There is no bound for a whole text. The guarantee holds only between texts of the same shape or "
            "with similar words, so safety rests on the attacks that were tried."
        )
    return f"One text has an epsilon of {format_loss(epsilon)}, {_odds(epsilon, delta)}."


def per_person(epsilon: float, delta: float) -> str:
    if math.isinf(epsilon):
        return "No bound holds for a person, so safety rests on the attacks that were tried."
    return f"A person's texts have an epsilon of up to {format_loss(epsilon)}, {_odds(epsilon, delta)}."
