"""The criteria of use: whether the file is worth having."""

import math
from collections.abc import Iterator
from dataclasses import replace

from dpsize_lib.verdict.criterion import Criterion, unmeasured_criterion
from dpsize_lib.verdict.evidence import Evidence, Reading
from dpsize_lib.verdict.limits import LEAST_SHARE_OF_LEAD, Limits
from dpsize_lib.verdict.wording import advise_more_rows, format_share

USE = "Use"
COSINE = "Cosine"
_EMBED_THE_TEXTS = "Set 'neighbors: true' in the dataset, and finish the study with 'dpsize run'."


def _half_the_lead(reading: Reading) -> float:
    """Return the score halfway between a guess and the originals, which is the default limit."""
    lead = reading.original - reading.chance
    return round(reading.chance + LEAST_SHARE_OF_LEAD * lead, 1)


def _advise_on_use(evidence: Evidence) -> str:
    """Return what would make the file more useful. The mechanism's own advice comes first."""
    if evidence.advice_on_use:
        return evidence.advice_on_use
    if evidence.kept.has_label:
        return "Add rows, choose a coarser label, or study a larger budget."
    return "Study a larger budget, or another mechanism."


def _minimum_criterion(
    evidence: Evidence, reading: Reading, finding: str, limit: float, rule: str, flag: str | None
) -> Criterion:
    """Return the rule that a reading of use reaches a limit, even at the low end of its interval."""
    more_rows = advise_more_rows(
        reading.value, reading.low, limit, evidence.validation_rows, "validation rows"
    )
    return Criterion(
        USE,
        finding,
        value=reading.value,
        bound=reading.low,
        limit=limit,
        rule=rule,
        flag=flag,
        is_minimum=True,
        is_privacy=False,
        step_if_no=_advise_on_use(evidence),
        step_if_not_known=more_rows,
    )


def _describe_score(score_name: str, reading: Reading) -> str:
    """Say how a model that is trained on the file does. `score_name` comes with its article."""
    share = format_share(reading.value, reading.low)
    return (
        f"On real text, a model trained on the file has {score_name} of {share}, where the originals give "
        f"{reading.original:.1f}% and a guess {reading.chance:.1f}%."
    )


def _beats_a_guess_criterion(evidence: Evidence) -> Criterion:
    """Return the rule that the accuracy lies clearly above a guess. No flag changes it."""
    accuracy = evidence.accuracy
    criterion = _minimum_criterion(
        evidence,
        accuracy,
        _describe_score("an accuracy", accuracy),
        limit=math.nextafter(accuracy.chance, math.inf),
        rule="It must clearly beat the guess.",
        flag=None,
    )
    if accuracy.original <= accuracy.chance:
        step = "Even the originals do not predict this label. Choose another."
        return replace(criterion, step_if_no=step, step_if_not_known=step)
    return criterion


def criteria_with_label(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    """Yield what a model that is trained on the file must reach on real text."""
    if "text_pair" in evidence.flags:
        finding = "Use was measured with the second text, 'text_pair', which no release may hold."
        step = "Remove 'text_pair', or list that column under 'text' too."
        yield unmeasured_criterion(USE, finding, step, is_privacy=False)
        return
    if math.isnan(evidence.accuracy.value):
        finding = "No model that was trained on the file has been tested on real text."
        step = "Finish the study with 'dpsize run'."
        yield unmeasured_criterion(USE, finding, step, is_privacy=False)
        return
    if limits.min_utility is None:
        rule = "Half of the originals' lead takes {}%."
        for score_name, reading in [("an accuracy", evidence.accuracy), ("a macro-F1", evidence.macro_f1)]:
            finding = _describe_score(score_name, reading)
            yield _minimum_criterion(evidence, reading, finding, _half_the_lead(reading), rule, "min_utility")
    else:
        rule = "The limit is {}%."
        finding = _describe_score("an accuracy", evidence.accuracy)
        yield _minimum_criterion(
            evidence, evidence.accuracy, finding, limits.min_utility, rule, "min_utility"
        )
    yield _beats_a_guess_criterion(evidence)


def _closeness_criterion(evidence: Evidence) -> Criterion:
    """Return the rule that the rewrites come close to half as many real texts as the originals do."""
    closeness = evidence.closeness
    if math.isnan(closeness.value):
        finding = "The file has no label, and its closeness to the corpus was not measured."
        return unmeasured_criterion(USE, finding, _EMBED_THE_TEXTS, flag="min_cosine", is_privacy=False)
    share = format_share(closeness.value, closeness.low)
    finding = (
        f"The file has no label. Its texts come close to {share} of other real texts, where the originals "
        f"come close to {closeness.original:.1f}%."
    )
    rule = "Half of that is {}%."
    return _minimum_criterion(evidence, closeness, finding, _half_the_lead(closeness), rule, "min_cosine")


def no_label_criterion(evidence: Evidence) -> Criterion:
    """Return what becomes of a limit on the accuracy if the file has no label."""
    finding = "The file has no label, so no model can be trained on it."
    step = (
        "Keep the label, with --keep label." if evidence.dataset_has_label else "Give the dataset a 'label'."
    )
    return unmeasured_criterion(USE, finding, step, flag="min_utility", is_privacy=False)


def _criteria_without_label(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    """Yield what a file with no label must keep. A limit on the cosine replaces the one on closeness."""
    if limits.min_cosine is None:
        yield _closeness_criterion(evidence)
    if limits.min_utility is not None:
        yield no_label_criterion(evidence)


def _cosine_criterion(evidence: Evidence, min_cosine: float) -> Criterion:
    """Return the user's limit on the mean cosine between a text and its rewrite."""
    if math.isnan(evidence.cosine):
        finding = "The cosine was not measured."
    else:
        finding = f"The mean cosine between a text and its rewrite is {evidence.cosine:.3f}."
    return Criterion(
        COSINE,
        finding,
        value=evidence.cosine,
        bound=evidence.cosine,
        limit=min_cosine,
        rule="The limit is {}.",
        flag="min_cosine",
        is_minimum=True,
        is_privacy=False,
        step_if_no=_advise_on_use(evidence),
        step_if_not_known=_EMBED_THE_TEXTS,
    )


def use_criteria(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    """Yield what the file must keep. Without a label in it, that is closeness to the corpus."""
    if evidence.kept.has_label:
        yield from criteria_with_label(evidence, limits)
    else:
        yield from _criteria_without_label(evidence, limits)
    if limits.min_cosine is not None:
        yield _cosine_criterion(evidence, limits.min_cosine)
