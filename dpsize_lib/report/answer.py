"""A dataset's answer: the verdicts on all its variants, as the terminal and the page show them."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from dpsize_lib.report.context import further_risks, introduction
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.report.results import Results
from dpsize_lib.verdict.criterion import Answer
from dpsize_lib.verdict.decision import Verdict, best_first, judge, risk_order, use_order
from dpsize_lib.verdict.limits import OPEN_LIMITS, Limits, option
from dpsize_lib.verdict.repeats import describe_repeats


def criterion_lines(verdict: Verdict) -> Iterator[str]:
    """Yield what stands against a file and what to do next. For a Yes, yield all that it met."""
    for criterion in verdict.obstacles or verdict.shown:
        yield f"  {criterion.line}"
    for step in verdict.next_steps:
        yield f"  Next: {step}"


@dataclass(frozen=True)
class DatasetAnswer:
    """Whether a dataset can be released, and with which variant."""

    results: Results
    dataset: str
    verdicts: Sequence[Verdict]
    """The best is first."""
    attacker: str = "strongest"

    @classmethod
    def of(
        cls,
        results: Results,
        dataset: str,
        limits: Limits,
        keep: Sequence[str] | None = None,
        attacker: str = "strongest",
    ) -> "DatasetAnswer":
        """Judge each variant. Without `keep`, the file keeps the label."""
        files = FileEvidence(results, dataset, keep, attacker)
        verdicts = best_first([judge(files.of(variant), limits) for variant in files.variants])
        return cls(results, dataset, verdicts, attacker)

    @property
    def best(self) -> Verdict:
        """The verdict on the variant that the answer names."""
        return self.verdicts[0]

    @property
    def headline(self) -> str:
        """The answer in one sentence."""
        return self.best.headline(self.best.answer)

    def introduction(self, verdict: Verdict) -> str:
        """Say what the verdict's variant is, and whether it was repeated."""
        variant = self.results.study.variants[verdict.variant]
        return f"{introduction(variant)} {describe_repeats(verdict.evidence)}".rstrip()

    def further_risks(self, verdict: Verdict) -> list[str]:
        """Return the sentences on the variant's risks that have no limit."""
        return list(further_risks(self.results, self.dataset, verdict.variant))

    def command(self, verdict: Verdict, config_files: Sequence[str]) -> str:
        """Return the command that releases the file that was judged, or nothing if dpsize cannot write it."""
        if not verdict.evidence.can_be_released:
            return ""
        words = ["dpsize", "release", f"{self.dataset}.released.csv"]
        if config_files:
            words += ["--configfile", *config_files]
        words += ["--dataset", self.dataset, "--variant", verdict.variant]
        if verdict.evidence.kept.names:
            words += ["--keep", *verdict.evidence.kept.names]
        if self.attacker != "strongest":
            words += ["--attacker", self.attacker]
        for name, limit in verdict.limits.set_by_user().items():
            words.append(f"{option(name)}={limit!r}".removesuffix(".0"))
        return shlex.join(words)

    def lines(self, config_files: Sequence[str]) -> Iterator[str]:
        """Yield the answer for the terminal, with its reasons and the next step."""
        yield f"Can {self.dataset} be released? {self.headline}"
        yield f"  {self.introduction(self.best)}"
        yield from criterion_lines(self.best)
        command = self.command(self.best, config_files)
        if self.best.answer == Answer.YES and command:
            yield f"  Next: {command}"

    def _page_entry(self, verdict: Verdict, config_files: Sequence[str]) -> dict[str, Any]:
        """Return a variant's criteria at the defaults, and those that a limit typed on the page puts in."""
        with_every_limit = judge(verdict.evidence, OPEN_LIMITS)
        return {
            "name": verdict.variant,
            "introduction": self.introduction(verdict),
            "headlines": {answer: verdict.headline(answer) for answer in Answer},
            "criteria": [asdict(criterion) for criterion in verdict.criteria],
            "flagged": [asdict(criterion) for criterion in with_every_limit.criteria if criterion.flag],
            "isControl": "control" in verdict.evidence.flags,
            "useOrder": use_order(verdict.evidence),
            "riskOrder": risk_order(verdict.evidence),
            "furtherRisks": self.further_risks(verdict),
            "command": self.command(verdict, config_files),
        }

    def for_the_page(self, config_files: Sequence[str]) -> list[dict[str, Any]]:
        """Return what verdict.js needs of each variant, in the study's order."""
        names = list(self.results.study.variants)
        in_order = sorted(self.verdicts, key=lambda verdict: names.index(verdict.variant))
        return [self._page_entry(verdict, config_files) for verdict in in_order]


def answer_each_dataset(results: Results) -> list[DatasetAnswer]:
    """Judge each dataset at the default limits. Those that can be released come first."""
    answers = [DatasetAnswer.of(results, name, Limits()) for name in results.datasets]
    return sorted(answers, key=lambda answer: answer.best.answer.rank)
