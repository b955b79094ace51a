"""Results and guarantees in sentences that need no knowledge of differential privacy."""

import math
from typing import Any

from dpsize_lib.config.datasets import KeywordLabel, VaderLabel
from dpsize_lib.mechanisms.guarantee import NOT_STATEMENTS, format_loss

NOT_PROMISED = f"No rewriter's guarantee covers other columns or the number of rows. {NOT_STATEMENTS}"
CLAIMED = "What follows is claimed by the mechanism's maker, and dpsize has not verified it."
EPSILON = "Epsilon bounds what anyone can learn from the texts, whatever else they know. Smaller is safer."
_VACUOUS = 20
"""Beyond this epsilon, the odds allow one text to be picked out of hundreds of millions."""


def _describe_role(setting: object) -> str:
    """Say what the setting `label` or `attribute` of a dataset stands for."""
    if isinstance(setting, str):
        return f"'{setting}'"
    if isinstance(setting, VaderLabel):
        return "each text's sentiment"
    if isinstance(setting, KeywordLabel):
        return "each text's class by keywords"
    return "the corpus's own"


def roles(dataset: Any) -> str:
    """Say what the label and the attribute are, from a dataset's settings."""
    label = getattr(dataset, "label", None)
    sentences = []
    if label is not False:
        sentences.append(f"The label, which should stay predictable, is {_describe_role(label)}.")
    if dataset.attribute:
        sentences.append(f"The attribute, which should stay hidden, is {_describe_role(dataset.attribute)}.")
    return " ".join(sentences)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" and "2,000 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _odds_clause(epsilon: float, delta: float) -> str:
    """Return a clause on what an epsilon allows an attacker."""
    if epsilon > _VACUOUS:
        return "which is too large to rule out any attack"
    factor = math.ceil(math.exp(epsilon))
    clause = f"so the odds of any guess about the wording can grow at most {factor:,}-fold"
    if delta:
        clause += f", give or take a small allowance (delta {format_loss(delta)})"
    return clause


def per_document(epsilon: float, delta: float, notion: str) -> str:
    """Say what the guarantee promises for one text."""
    if notion == "none":
        return "There is no guarantee."
    if math.isinf(epsilon):
        return (
            "There is no bound for a whole text. The guarantee holds only between texts of the same shape or "
            "with similar words, so safety rests on the attacks that were tried."
        )
    return f"One text has an epsilon of {format_loss(epsilon)}, {_odds_clause(epsilon, delta)}."


def per_person(epsilon: float, delta: float) -> str:
    """Say what the guarantee promises for all of one person's texts."""
    if math.isinf(epsilon):
        return "No bound holds for a person, so safety rests on the attacks that were tried."
    odds = _odds_clause(epsilon, delta)
    return f"A person's texts have an epsilon of up to {format_loss(epsilon)}, {odds}."


def measured_on_studys_file(rows: int) -> str:
    """Say which synthetic file a verdict's figures are of."""
    return f"Use and fit were measured on the study's file of {rows:,} rows. A smaller file does less well."
