"""Results and guarantees in sentences that need no knowledge of differential privacy."""

import math
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from dpsize_lib.config.datasets import KeywordLabel, VaderLabel
from dpsize_lib.mechanisms.guarantee import NOT_STATEMENTS, format_loss

NOT_PROMISED = f"It does not cover other columns or the number of rows. {NOT_STATEMENTS}"
CLAIMED = "What follows is claimed by the mechanism's maker, and dpsize has not verified it."
_STANDS_OUT = 10
_VACUOUS = 20
"""Beyond this epsilon, the odds allow one text to be picked out of hundreds of millions."""


def _known(value: Any) -> bool:
    return value is not None and not math.isnan(value)


def of_100(percent: float) -> str:
    """Never rounded to none or to all."""
    if 0 < percent < 0.5 or 99.5 <= percent < 100:
        return "under 1 of 100" if percent < 1 else "over 99 of 100"
    return f"{percent:.0f} of 100"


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


def label_column(dataset: Any) -> str | None:
    """What `--keep` takes to release the label, quoted for a shell."""
    label = getattr(dataset, "label", None)
    return None if label is False else shlex.quote(label if isinstance(label, str) else "label")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def useful(row: Mapping[str, Any]) -> Iterator[str]:
    """`row` is one of the `verdicts`, with `utility_original` and `utility_chance`."""
    if _known(row["utility"]):
        yield (
            f"A model trained on the rewrites gets the label right for {of_100(row['utility'])} texts. On "
            f"the originals it gets {row['utility_original']:.0f}, and a guess gets "
            f"{row['utility_chance']:.0f}."
        )
    if _known(row["cosine"]):
        yield f"In meaning, a rewrite is {row['cosine']:.2f} alike to its original, where 1 is the same."
    elif not _known(row["utility"]):
        yield "That was not measured."


def _worst(row: Mapping[str, Any], risk: str, mark: str = ",") -> str:
    """About the group of lengths that fares worst, if it stands out."""
    if not (share := row[f"{risk}_group_value"]) >= row[risk] + _STANDS_OUT:
        return ""
    return f"{mark} {'and' if mark == ',' else 'it was'} {share:.0f} among texts of {row[f'{risk}_group']}"


def exposed(row: Mapping[str, Any]) -> Iterator[str]:
    """`row` is one of the `verdicts`, with the chances and the names that `in_words` adds."""
    if _known(row["linked"]):
        yield (
            f"{of_100(row['linked']).capitalize()} rewrites were matched to their "
            f"original{_worst(row, 'linked')}."
        )
    if _known(row["words_recovered"]):
        yield (
            f"{of_100(row['words_recovered']).capitalize()} words were read back from the rewrite "
            f"alone, where chance gives {row['words_recovered_chance']:.0f}"
            f"{_worst(row, 'words_recovered', ';')}."
        )
    if _known(row["names_leaked_value"]):
        yield (
            f"{of_100(row['names_leaked_value']).capitalize()} names and identifiers got through, where "
            f"chance gives {row['names_leaked_chance']:.0f}."
        )
    if _known(row["attack"]):
        yield (
            f"The attribute was told for {of_100(row['attack'])} texts, where a guess gets "
            f"{row['attack_chance']:.0f}{_worst(row, 'attack', ';')}."
        )
    if untried := [
        name if " " not in name else f"some methods of {name.split()[0]}" for name in row["not_tried"]
    ]:
        yield f"Not tried, and perhaps stronger: {', '.join(untried)}."


def _odds(epsilon: float, delta: float) -> str:
    if epsilon > _VACUOUS:
        return "which is too large to rule out any attack"
    but = f", give or take a small allowance (delta {format_loss(delta)})" * bool(delta)
    return f"so the odds of any guess about it can grow at most {math.ceil(math.exp(epsilon)):,}-fold{but}"


def per_document(epsilon: float, delta: float, notion: str) -> str:
    if notion == "none":
        return "There is no guarantee."
    if math.isinf(epsilon):
        return (
            "There is no bound for a whole text. The guarantee holds only between texts of the same shape or "
            "with similar words, so safety rests on the attacks that were tried."
        )
    return f"One text has an epsilon of {format_loss(epsilon)}, {_odds(epsilon, delta)}."


def per_author(epsilon: float, delta: float, most_texts: float) -> str:
    if math.isinf(epsilon):
        return "There is no bound for an author either."
    if not _known(most_texts):
        return "The epsilons of an author's texts add up. The study does not know who wrote what."
    if most_texts == 1:
        return "No author has more than one text, so the same holds for each author."
    total = most_texts * epsilon
    return (
        f"The author or group with the most texts ({most_texts:,.0f}) has an epsilon of "
        f"{format_loss(total)}, {_odds(total, min(1.0, most_texts * delta))}."
    )
