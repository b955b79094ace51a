"""The criteria of use: whether the file is worth having."""

import math
from collections.abc import Iterator

from dpsize_lib.verdict.criterion import Criterion, unmeasured
from dpsize_lib.verdict.evidence import Evidence, Reading
from dpsize_lib.verdict.limits import LEAST_SHARE_OF_LEAD, Limits
from dpsize_lib.verdict.margins import in_percent, more_rows

USE, COSINE = "Use", "Cosine"
_EMBED = "Set 'neighbors: true' in the dataset, and finish the study with 'dpsize run'."


def _half_the_lead(reading: Reading) -> float:
    return round(reading.chance + LEAST_SHARE_OF_LEAD * (reading.original - reading.chance), 1)


def _advice(evidence: Evidence) -> str:
    general = "Add rows, choose a coarser label, or study a larger budget."
    if not evidence.kept.has_label:
        general = "Study a larger budget, or another mechanism."
    return evidence.advice_on_use or general


def _at_least(
    evidence: Evidence,
    reading: Reading,
    finding: str,
    limit: float,
    rule: str,
    flag: str | None,
    step: str = "",
) -> Criterion:
    return Criterion(
        USE,
        finding,
        reading.value,
        reading.low,
        limit,
        rule,
        flag,
        is_minimum=True,
        is_privacy=False,
        step_if_no=step or _advice(evidence),
        step_if_not_known=step
        or more_rows(reading.value, reading.low, limit, evidence.validation_rows, "validation rows"),
    )


def _score(reading: Reading) -> str:
    share = in_percent(reading.value, reading.low)
    return f"{share}, where the originals give {reading.original:.1f}% and a guess {reading.chance:.1f}%"


def _with_label(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    accuracy, macro_f1 = evidence.accuracy, evidence.macro_f1
    if "text_pair" in evidence.flags:
        finding = "Use was measured with the second text, 'text_pair', which no release may hold."
        yield unmeasured(
            USE, finding, "Remove 'text_pair', or list that column under 'text' too.", is_privacy=False
        )
        return
    if math.isnan(accuracy.value):
        finding = "No model that was trained on the file has been tested on real text."
        step = (
            "Finish the study with 'dpsize run'. If it is finished, delete its folders "
            "predictions/*/*/utility first."
        )
        yield unmeasured(USE, finding, step, is_privacy=False)
        return
    finding = f"On real text, a model trained on the file has an accuracy of {_score(accuracy)}."
    if limits.min_utility is None:
        rule = "Half of the originals' lead takes {}%."
        yield _at_least(evidence, accuracy, finding, _half_the_lead(accuracy), rule, "min_utility")
        macro_finding = f"On real text, a model trained on the file has a macro-F1 of {_score(macro_f1)}."
        yield _at_least(evidence, macro_f1, macro_finding, _half_the_lead(macro_f1), rule, "min_utility")
    else:
        yield _at_least(evidence, accuracy, finding, limits.min_utility, "The limit is {}%.", "min_utility")
    above_a_guess = math.nextafter(accuracy.chance, math.inf)
    no_lead = (
        "Even the originals do not predict this label. Choose another."
        if accuracy.original <= accuracy.chance
        else ""
    )
    yield _at_least(
        evidence, accuracy, finding, above_a_guess, "It must clearly beat the guess.", None, no_lead
    )


def _without_label(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    closeness = evidence.closeness
    if limits.min_cosine is None and math.isnan(closeness.value):
        finding = "The file has no label, and its closeness to the corpus was not measured."
        yield Criterion(
            USE, finding, math.nan, math.nan, 0, flag="min_cosine", is_privacy=False, step_if_not_known=_EMBED
        )
    elif limits.min_cosine is None:
        finding = (
            f"The file has no label. Its texts come close to {in_percent(closeness.value, closeness.low)} of "
            f"other real texts, where the originals come close to {closeness.original:.1f}%."
        )
        rule = "Half of that is {}%."
        yield _at_least(evidence, closeness, finding, _half_the_lead(closeness), rule, "min_cosine")
    if limits.min_utility is not None:
        step = (
            "Keep the label, with --keep label."
            if evidence.dataset_has_label
            else "Give the dataset a 'label'."
        )
        finding = "The file has no label, so no model can be trained on it."
        yield Criterion(
            USE, finding, math.nan, math.nan, 0, flag="min_utility", is_privacy=False, step_if_not_known=step
        )


def _cosine(evidence: Evidence, least: float) -> Criterion:
    finding = f"The mean cosine between a text and its rewrite is {evidence.cosine:.3f}."
    return Criterion(
        COSINE,
        "The cosine was not measured." if math.isnan(evidence.cosine) else finding,
        value=evidence.cosine,
        bound=evidence.cosine,
        limit=least,
        rule="The limit is {}.",
        flag="min_cosine",
        is_minimum=True,
        is_privacy=False,
        step_if_no=_advice(evidence),
        step_if_not_known=_EMBED,
    )


def use_criteria(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    """Yield what the file must keep. Without a label in it, that is closeness to the corpus."""
    if evidence.kept.has_label:
        yield from _with_label(evidence, limits)
    else:
        yield from _without_label(evidence, limits)
    if limits.min_cosine is not None:
        yield _cosine(evidence, limits.min_cosine)
