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
from dpsize_lib.verdict.synthetic import synthetic_criteria
from dpsize_lib.verdict.use import use_criteria


@dataclass(frozen=True)
class Verdict:
    """The criteria of one file, with the evidence and the limits from which they follow."""

    evidence: Evidence
    limits: Limits
    criteria: Sequence[Criterion]

    @property
    def variant(self) -> str:
        return self.evidence.variant

    @property
    def answer(self) -> Answer:
        """Return the worst answer of any criterion, since a file is only as good as that."""
        answers = [criterion.answer for criterion in self.criteria]
        return max(answers, key=lambda answer: answer.rank)

    @property
    def shown(self) -> list[Criterion]:
        """Return, for each title, the first of the criteria that have the worst answer."""
        worst: dict[str, Criterion] = {}
        for criterion in self.criteria:
            if criterion.title not in worst or criterion.answer.rank > worst[criterion.title].answer.rank:
                worst[criterion.title] = criterion
        return list(worst.values())

    @property
    def obstacles(self) -> list[Criterion]:
        """Return the criteria that are shown and not met, with those that fail first."""
        unmet = [criterion for criterion in self.shown if criterion.answer != Answer.YES]
        return sorted(unmet, key=lambda criterion: -criterion.answer.rank)

    @property
    def next_steps(self) -> list[str]:
        """Return the step for the first obstacle to privacy, and the step for the first obstacle to use.

        Only obstacles that are as bad as the file's answer count. The others often go away with these.
        """
        step_by_is_privacy: dict[bool, str] = {}
        for criterion in self.obstacles:
            if criterion.answer == self.answer:
                step_by_is_privacy.setdefault(criterion.is_privacy, criterion.next_step)
        return list(step_by_is_privacy.values())

    def headline(self, answer: Answer) -> str:
        """Return the dataset's answer in a sentence, for the case that this variant is the one to name."""
        if answer == Answer.NO:
            return f"No: nothing that was tried meets the limits. {self.variant} comes closest."
        if answer == Answer.NOT_KNOWN:
            return f"Not known: {self.variant} breaks no limit, but is not shown to meet them all."
        if self.evidence.can_be_released:
            return f"Yes, within these limits: release it with {self.variant}."
        if self.evidence.synthetic:
            return f"Yes, within these limits: the finished file {self.variant} passes."
        return f"Yes, within these limits: the finished rewrites {self.variant} pass."


def judge(evidence: Evidence, limits: Limits) -> Verdict:
    """Hold one file against the limits."""
    if "control" in evidence.flags:
        return Verdict(evidence, limits, list(guarantee_criteria(evidence, limits)))
    criteria = [*study_criteria(evidence), *guarantee_criteria(evidence, limits)]
    if evidence.synthetic:
        criteria += synthetic_criteria(evidence, evidence.synthetic, limits)
    else:
        criteria += [
            *kept_criteria(evidence.kept),
            *risk_criteria(evidence, limits),
            repeats_criterion(evidence),
            *use_criteria(evidence, limits),
        ]
    return Verdict(evidence, limits, criteria)


def use_order(evidence: Evidence) -> list[float]:
    """Return a key by which the most useful variant sorts first.

    The cosine stands in for a use that was not measured. A variant that has neither sorts last.
    """
    use = evidence.use
    if not math.isnan(use.low):
        return [-use.low]
    if not math.isnan(evidence.cosine):
        return [-evidence.cosine]
    return [math.inf]


def risk_order(evidence: Evidence) -> list[float]:
    """Return a key by which the safest variant sorts first: by epsilon, and then by linkage."""
    epsilon = evidence.loss.epsilon if evidence.loss else math.inf
    linked = math.inf
    if evidence.linked and not math.isnan(evidence.linked[0].value):
        linked = evidence.linked[0].value
    return [epsilon, linked]


def _verdict_order(verdict: Verdict) -> list[float]:
    """Return a key that sorts by the answer and then by privacy. Use decides among the equally private."""
    is_control = "control" in verdict.evidence.flags
    privacy_answers = [criterion.answer for criterion in verdict.shown if criterion.is_privacy]
    privacy_failures = privacy_answers.count(Answer.NO)
    if privacy_failures:
        is_only_in_doubt = False
        tie_breakers = risk_order(verdict.evidence)
    else:
        is_only_in_doubt = Answer.NOT_KNOWN in privacy_answers
        tie_breakers = use_order(verdict.evidence)
    return [verdict.answer.rank, is_control, privacy_failures, is_only_in_doubt, *tie_breakers]


def best_first(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Sort a dataset's verdicts, so that the first one is the dataset's answer."""
    return sorted(verdicts, key=_verdict_order)
