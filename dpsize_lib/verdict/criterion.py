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
        return list(Answer).index(self)

    @property
    def outcome(self) -> str:
        """The word for a single criterion, since "Linked: Yes" would read as its opposite."""
        return ("passes", "not known", "fails")[self.rank]


@dataclass(frozen=True)
class Criterion:
    title: str
    """Several criteria share a title if they measure one risk, as on short and on long texts."""
    finding: str
    value: float
    bound: float
    """The cautious end of the value's interval. NaN if the measurement is missing or incomplete."""
    limit: float
    rule: str = ""
    """The limit in words, with {} for its number."""
    flag: str | None = None
    """The name in `Limits` that changes or replaces this criterion."""
    is_minimum: bool = False
    is_privacy: bool = True
    is_final: bool = False
    """Whether --despite-verdict cannot overrule it."""
    step_if_no: str = ""
    step_if_not_known: str = ""

    def _meets(self, number: float) -> bool:
        return number >= self.limit if self.is_minimum else number <= self.limit

    @property
    def answer(self) -> Answer:
        """NaN meets no limit, so what was not measured never passes."""
        if not math.isnan(self.value) and not math.isnan(self.limit) and not self._meets(self.value):
            return Answer.NO
        return Answer.YES if self._meets(self.bound) else Answer.NOT_KNOWN

    @property
    def sentence(self) -> str:
        if math.isnan(self.limit):
            return self.finding
        return f"{self.finding} {self.rule.replace('{}', f'{self.limit:.4g}')}".strip()

    @property
    def line(self) -> str:
        return f"{self.title}: {self.answer.outcome}. {self.sentence}"

    @property
    def next_step(self) -> str:
        """It is empty for a criterion that is met."""
        return {Answer.YES: "", Answer.NOT_KNOWN: self.step_if_not_known, Answer.NO: self.step_if_no}[
            self.answer
        ]


def broken(
    title: str, finding: str, step: str, *, is_final: bool = False, is_privacy: bool = True
) -> Criterion:
    """Return a condition that has no number, and that the file does not meet."""
    return Criterion(title, finding, 1, 1, 0, step_if_no=step, is_final=is_final, is_privacy=is_privacy)


def unmeasured(title: str, finding: str, step: str, *, is_privacy: bool = True) -> Criterion:
    """Return a condition that has no number, and of which nothing is known."""
    return Criterion(title, finding, math.nan, math.nan, 0, step_if_not_known=step, is_privacy=is_privacy)
