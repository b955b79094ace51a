"""From criteria to the answer for one file, and to the variant that a dataset's answer names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dpsize_lib.verdict.contents import kept_criteria, repeats_criterion, study_criteria
from dpsize_lib.verdict.criterion import Answer, Criterion
from dpsize_lib.verdict.evidence import Evidence
from dpsize_lib.verdict.guarantee import guarantee_criteria
from dpsize_lib.verdict.limits import Limits
from dpsize_lib.verdict.risks import risk_criteria
from dpsize_lib.verdict.use import use_criteria


@dataclass(frozen=True)
class Verdict:
    evidence: Evidence
    limits: Limits
    criteria: Sequence[Criterion]

    @property
    def variant(self) -> str:
        return self.evidence.variant

    @property
    def answer(self) -> Answer:
        """A file is as good as its worst criterion."""
        return max((criterion.answer for criterion in self.criteria), key=lambda answer: answer.rank)

    @property
    def shown(self) -> list[Criterion]:
        """For each title, the first of the criteria that have the worst answer."""
        worst: dict[str, Criterion] = {}
        for criterion in self.criteria:
            if criterion.title not in worst or criterion.answer.rank > worst[criterion.title].answer.rank:
                worst[criterion.title] = criterion
        return list(worst.values())

    @property
    def obstacles(self) -> list[Criterion]:
        """Those that are shown and not met, the broken ones first."""
        unmet = (criterion for criterion in self.shown if criterion.answer != Answer.YES)
        return sorted(unmet, key=lambda criterion: -criterion.answer.rank)

    @property
    def next_steps(self) -> list[str]:
        """The step for the first obstacle to privacy, and for the first to use. Others often go with them."""
        steps: dict[bool, str] = {}
        for criterion in self.obstacles:
            if criterion.answer == self.answer:
                steps.setdefault(criterion.is_privacy, criterion.next_step)
        return list(steps.values())

    def headline(self, answer: Answer) -> str:
        """Return the dataset's answer in a sentence, for the case that this variant is the one to name."""
        if answer == Answer.NO:
            return f"No: nothing that was tried meets the limits. {self.variant} comes closest."
        if answer == Answer.NOT_KNOWN:
            return f"Not known: {self.variant} breaks no limit, but is not shown to meet them all."
        if self.evidence.can_be_released:
            return f"Yes, within these limits: release it with {self.variant}."
        return f"Yes, within these limits: the finished rewrites {self.variant} pass."


def judge(evidence: Evidence, limits: Limits) -> Verdict:
    """Hold one file against the limits."""
    if "control" in evidence.flags:
        return Verdict(evidence, limits, list(guarantee_criteria(evidence, limits)))
    criteria = [
        *study_criteria(evidence),
        *guarantee_criteria(evidence, limits),
        *kept_criteria(evidence.kept),
        *risk_criteria(evidence, limits),
        repeats_criterion(evidence),
        *use_criteria(evidence, limits),
    ]
    return Verdict(evidence, limits, criteria)


def _first_known(*numbers: float) -> float:
    return next(number for number in numbers if not math.isnan(number))


def use_order(evidence: Evidence) -> list[float]:
    """Return a key by which the most useful variant sorts first."""
    use = evidence.accuracy if evidence.kept.has_label else evidence.closeness
    return [-_first_known(use.low, evidence.cosine, -math.inf)]


def risk_order(evidence: Evidence) -> list[float]:
    """Return a key by which the safest variant sorts first."""
    linked = evidence.linked[0].value if evidence.linked else math.nan
    return [evidence.loss.epsilon if evidence.loss else math.inf, _first_known(linked, math.inf)]


def _order(verdict: Verdict) -> list[float]:
    """Sort by the answer and then by privacy, so that use only decides among the equally private."""
    privacy = [criterion.answer for criterion in verdict.shown if criterion.is_privacy]
    rest = risk_order(verdict.evidence) if Answer.NO in privacy else use_order(verdict.evidence)
    return [
        verdict.answer.rank,
        "control" in verdict.evidence.flags,
        privacy.count(Answer.NO),
        Answer.NOT_KNOWN in privacy and Answer.NO not in privacy,
        *rest,
    ]


def best_first(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Sort a dataset's verdicts. The first one is its answer."""
    return sorted(verdicts, key=_order)
