"""The criteria of the attacks: linkage, reading words back, and telling the attribute."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from dpsize_lib.verdict.criterion import Criterion, unmeasured_criterion
from dpsize_lib.verdict.evidence import Evidence, Reading
from dpsize_lib.verdict.limits import MOST_LINKED, MOST_POINTS_ABOVE_CHANCE, Limits
from dpsize_lib.verdict.wording import advise_more_rows, format_share


@dataclass(frozen=True)
class _Risk:
    """What an attacker may achieve, with the words in which its criteria are put."""

    title: str
    flag: str
    """The name in `Limits` that sets its limit."""
    finding: str
    """What the attacker achieves, with {} for the share."""
    guess: str
    """What the default limit lies above, with {} for its share. It is empty if that limit is fixed."""
    finding_if_missing: str
    step_if_missing: str
    step_if_no: str


_LINKAGE = _Risk(
    title="Linked",
    flag="max_linked",
    finding="an attacker who holds all originals links {} of the rewrites to theirs",
    guess="",
    finding_if_missing="Linkage was not tried on the whole file.",
    step_if_missing="Have 'linkage' under 'attacks', and finish the study with 'dpsize run'.",
    step_if_no=(
        "Study a smaller budget. More rows hide each one better, and so do fewer or coarser kept columns."
    ),
)
_RECONSTRUCTION = _Risk(
    title="Read back",
    flag="max_recovered",
    finding="{} of the words are read back from a rewrite alone",
    guess="chance gives {}",
    finding_if_missing="Reconstruction was not tried.",
    step_if_missing="Have 'reconstruction' under 'attacks', and finish the study with 'dpsize run'.",
    step_if_no="Study a smaller budget, or a mechanism that keeps no wording, such as select.",
)
_INFERENCE = _Risk(
    title="Attribute",
    flag="max_attack",
    finding="the attribute is told for {} of the rows",
    guess="a guess gets {}",
    finding_if_missing="An attack on the attribute is missing.",
    step_if_missing=(
        "Finish the study with 'dpsize run'. The pooling attacker needs ten sets of texts among the "
        "validation rows."
    ),
    step_if_no=(
        "Study a smaller budget. If a kept column tells the attribute, leave it out or choose another label."
    ),
)


def _describe_reading(risk: _Risk, reading: Reading) -> str:
    """Say what the attacker achieved, on which texts, and whether a part of the attack is missing."""
    if math.isnan(reading.value):
        return risk.finding_if_missing
    clause = risk.finding.format(format_share(reading.value, reading.high))
    if reading.about:
        clause = f"{reading.about}, {clause}"
    if risk.guess:
        guess = risk.guess.format(f"{reading.chance:.1f}%")
        clause = f"{clause}, where {guess}"
    sentence = f"{clause[0].upper()}{clause[1:]}."
    if math.isnan(reading.high):
        return f"{sentence} {risk.finding_if_missing}"
    return sentence


def _limit_for(risk: _Risk, reading: Reading, limits: Limits) -> float:
    """Return the user's limit on a risk, or else its default for this reading."""
    users_limit = getattr(limits, risk.flag)
    if users_limit is not None:
        return users_limit
    if risk.guess:
        return round(reading.chance + MOST_POINTS_ABOVE_CHANCE, 1)
    return MOST_LINKED


def _step_if_not_known(risk: _Risk, reading: Reading, limit: float, evidence: Evidence) -> str:
    """Return what would settle a reading whose upper end is missing or lies past the limit."""
    if math.isnan(reading.high):
        return risk.step_if_missing
    if not reading.is_sampled:
        return (
            "The upper figure is from a part of the rows, among which linking is easier. Raise "
            "'attack_options.linkage.block'."
        )
    if risk is _LINKAGE:
        return advise_more_rows(reading.value, reading.high, limit, evidence.rows, "rows")
    return advise_more_rows(reading.value, reading.high, limit, evidence.validation_rows, "validation rows")


def _risk_criterion(risk: _Risk, reading: Reading, evidence: Evidence, limits: Limits) -> Criterion:
    """Return the rule that one reading of a risk stays within its limit."""
    limit = _limit_for(risk, reading, limits)
    return Criterion(
        risk.title,
        _describe_reading(risk, reading),
        value=reading.value,
        bound=reading.high,
        limit=limit,
        rule="The limit is {}%.",
        flag=risk.flag,
        step_if_no=risk.step_if_no,
        step_if_not_known=_step_if_not_known(risk, reading, limit, evidence),
    )


def risk_criteria(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    """Yield what the attacks on the file must not exceed.

    Every file needs linkage and reconstruction, so an empty reading stands in for one that was not tried.
    """
    for reading in evidence.linked or [Reading()]:
        yield _risk_criterion(_LINKAGE, reading, evidence, limits)
    for reading in evidence.words_recovered or [Reading()]:
        yield _risk_criterion(_RECONSTRUCTION, reading, evidence, limits)
    for reading in evidence.attribute:
        yield _risk_criterion(_INFERENCE, reading, evidence, limits)
    if "not_measurable" in evidence.flags:
        yield unmeasured_criterion(
            _INFERENCE.title,
            "The attackers cannot tell the attribute from the originals, so their failure here "
            "shows nothing.",
            "Add rows or a stronger 'classifier'. If the texts cannot tell it, remove 'attribute' and "
            "set 'person'.",
        )
    if "one_class" in evidence.flags:
        yield unmeasured_criterion(
            _INFERENCE.title,
            "Every attacker that trained on the rewrites named a single class, so its training may "
            "have failed.",
            "Add 'linear' under 'classifier'.",
        )
