"""One thing that a file must meet: a value, its cautious bound, a limit and a sentence."""

import math
from dataclasses import dataclass
from enum import StrEnum


class Answer(StrEnum):
    """Whether a criterion, or a whole file, meets the limits. The best answer is first."""

    YES = "Yes"
    NOT_KNOWN = "Not known"
    NO = "No"

    @property
    def rank(self) -> int:
        """Return 0 for the best answer, and 2 for the worst."""
        return list(Answer).index(self)

    @property
    def outcome(self) -> str:
        """Return the word for a single criterion, since "Linked: Yes" would read as its opposite."""
        outcomes = {Answer.YES: "passes", Answer.NOT_KNOWN: "not known", Answer.NO: "fails"}
        return outcomes[self]


@dataclass(frozen=True)
class Criterion:
    """A number that was measured on a file, with the limit that it must keep and the words for both."""

    title: str
    """Several criteria share a title if they measure one risk, as on short and on long texts."""
    finding: str
    """What was measured, in one or more sentences."""
    value: float
    bound: float
    """The cautious end of the value's interval. It is NaN if the measurement is missing or incomplete."""
    limit: float
    rule: str = ""
    """The limit in words, with {} for its number."""
    flag: str | None = None
    """The name in `Limits` that changes or replaces this criterion."""
    is_minimum: bool = False
    """Whether the value must reach the limit. Otherwise it must not exceed it."""
    is_privacy: bool = True
    """Whether it protects people. Otherwise it is about the file's use."""
    is_final: bool = False
    """Whether --despite-verdict cannot overrule it."""
    step_if_no: str = ""
    step_if_not_known: str = ""

    def _meets_limit(self, number: float) -> bool:
        if self.is_minimum:
            return number >= self.limit
        return number <= self.limit

    @property
    def answer(self) -> Answer:
        """Return No if the value breaks the limit, and Yes only if even the cautious bound meets it.

        NaN meets no limit, so what was not measured never passes.
        """
        can_be_compared = not math.isnan(self.value) and not math.isnan(self.limit)
        if can_be_compared and not self._meets_limit(self.value):
            return Answer.NO
        if self._meets_limit(self.bound):
            return Answer.YES
        return Answer.NOT_KNOWN

    @property
    def sentence(self) -> str:
        """Return the finding, followed by the rule if its limit is known."""
        if math.isnan(self.limit):
            return self.finding
        rule = self.rule.replace("{}", f"{self.limit:.4g}")
        return f"{self.finding} {rule}".strip()

    @property
    def line(self) -> str:
        """Return the title, the outcome and the sentence as one line."""
        return f"{self.title}: {self.answer.outcome}. {self.sentence}"

    @property
    def next_step(self) -> str:
        """Return what the user can do to meet the criterion, or nothing if it is met."""
        if self.answer == Answer.NO:
            return self.step_if_no
        if self.answer == Answer.NOT_KNOWN:
            return self.step_if_not_known
        return ""


def failed_criterion(title: str, finding: str, step: str, *, is_final: bool = False) -> Criterion:
    """Return a condition of privacy that has no number, and that the file does not meet."""
    return Criterion(title, finding, value=1, bound=1, limit=0, is_final=is_final, step_if_no=step)


def unmeasured_criterion(
    title: str, finding: str, step: str, *, flag: str | None = None, is_privacy: bool = True
) -> Criterion:
    """Return a condition that has no number, and of which nothing is known."""
    return Criterion(
        title,
        finding,
        value=math.nan,
        bound=math.nan,
        limit=0,
        flag=flag,
        is_privacy=is_privacy,
        step_if_not_known=step,
    )
