"""The criteria of the attacks: linkage, reading words back, and telling the attribute."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dpsize_lib.verdict.criterion import Criterion, unmeasured
from dpsize_lib.verdict.evidence import Evidence, Reading
from dpsize_lib.verdict.limits import MOST_LINKED, MOST_POINTS_ABOVE_CHANCE, Limits
from dpsize_lib.verdict.margins import in_percent, more_rows

LINKED, READ_BACK, ATTRIBUTE = "Linked", "Read back", "Attribute"


@dataclass(frozen=True)
class _Risk:
    title: str
    flag: str
    finding: str
    """With {} for the share."""
    guess: str
    """What the default limit lies above, with {} for its share. Empty if the limit is fixed."""
    missing: str
    step_if_missing: str
    step_if_no: str


_LINKAGE = _Risk(
    LINKED,
    "max_linked",
    "an attacker who holds all originals links {} of the rewrites to theirs",
    "",
    "Linkage was not tried on the whole file.",
    "Have 'linkage' under 'attacks', and finish the study with 'dpsize run'.",
    "Study a smaller budget. More rows hide each one better, and so do fewer or coarser kept columns.",
)
_RECONSTRUCTION = _Risk(
    READ_BACK,
    "max_recovered",
    "{} of the words are read back from a rewrite alone",
    "chance gives {}",
    "Reconstruction was not tried.",
    "Have 'reconstruction' under 'attacks', and finish the study with 'dpsize run'.",
    "Study a smaller budget, or a mechanism that keeps no wording, such as select.",
)
_INFERENCE = _Risk(
    ATTRIBUTE,
    "max_attack",
    "the attribute is told for {} of the rows",
    "a guess gets {}",
    "An attack on the attribute is missing.",
    "Finish the study with 'dpsize run'. The pooling attacker needs ten sets of texts among the "
    "validation rows.",
    "Study a smaller budget. If a kept column tells the attribute, leave it out or choose another label.",
)


def _finding(risk: _Risk, reading: Reading) -> str:
    if math.isnan(reading.value):
        return risk.missing
    finding = risk.finding.format(in_percent(reading.value, reading.high))
    if reading.about:
        finding = f"{reading.about}, {finding}"
    if risk.guess:
        finding += f", where {risk.guess.format(f'{reading.chance:.1f}%')}"
    finding = f"{finding[0].upper()}{finding[1:]}."
    return f"{finding} {risk.missing}" if math.isnan(reading.high) else finding


def _limit(risk: _Risk, reading: Reading, limits: Limits) -> float:
    given = getattr(limits, risk.flag)
    if given is not None:
        return given
    return round(reading.chance + MOST_POINTS_ABOVE_CHANCE, 1) if risk.guess else MOST_LINKED


def _step_if_not_known(risk: _Risk, reading: Reading, limit: float, evidence: Evidence) -> str:
    if math.isnan(reading.high):
        return risk.step_if_missing
    if not reading.is_sampled:
        return (
            "The upper figure is from a part of the rows, among which linking is easier. Raise "
            "'attack_options.linkage.block'."
        )
    if risk is _LINKAGE:
        return more_rows(reading.value, reading.high, limit, evidence.rows, "rows")
    return more_rows(reading.value, reading.high, limit, evidence.validation_rows, "validation rows")


def _criteria(
    risk: _Risk, readings: Sequence[Reading], evidence: Evidence, limits: Limits
) -> Iterator[Criterion]:
    for reading in readings:
        limit = _limit(risk, reading, limits)
        yield Criterion(
            risk.title,
            _finding(risk, reading),
            reading.value,
            reading.high,
            limit,
            rule="The limit is {}%.",
            flag=risk.flag,
            step_if_no=risk.step_if_no,
            step_if_not_known=_step_if_not_known(risk, reading, limit, evidence),
        )


def risk_criteria(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    """Yield what the attacks on the file must not exceed."""
    yield from _criteria(_LINKAGE, evidence.linked or [Reading()], evidence, limits)
    yield from _criteria(_RECONSTRUCTION, evidence.words_recovered or [Reading()], evidence, limits)
    yield from _criteria(_INFERENCE, evidence.attribute, evidence, limits)
    if "not_measurable" in evidence.flags:
        yield unmeasured(
            ATTRIBUTE,
            "The attackers cannot tell the attribute from the originals, so their failure here "
            "shows nothing.",
            "Add rows or a stronger 'classifier'. If the texts cannot tell it, remove 'attribute' and "
            "set 'person'.",
        )
    if "one_class" in evidence.flags:
        yield unmeasured(
            ATTRIBUTE,
            "Every attacker that trained on the rewrites named a single class, so its training may "
            "have failed.",
            "Add 'linear' under 'classifier'.",
        )
