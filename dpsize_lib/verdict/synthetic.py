"""The criteria of a synthetic file: enough people, membership, copies, and its fit to the corpus."""

import math
from collections.abc import Iterator

from dpsize_lib.verdict.criterion import Criterion, unmeasured_criterion
from dpsize_lib.verdict.evidence import Evidence, SyntheticFacts
from dpsize_lib.verdict.limits import LEAST_FIT, MOST_MEMBERSHIP, MOST_ROWS_OF_LOST_LABELS, Limits
from dpsize_lib.verdict.use import COSINE, criteria_with_label, no_label_criterion
from dpsize_lib.verdict.wording import NAME_THE_PERSONS, advise_more_rows, format_share

_MEND_THE_SYNTHESIZER = "Mend the synthesizer, or study a smaller budget."


def _describe_people(facts: SyntheticFacts) -> str:
    """Say how many people there are, and which part of the corpus has too few to be in the file."""
    sentences = [f"The study wrote {facts.rows:,} rows from {facts.persons:,} persons."]
    if facts.is_empty:
        sentences = [f"The training rows have {facts.persons:,} persons, who are too few to write any row."]
    elif facts.lost_labels:
        sentences.append(
            f"They lack {facts.lost_labels:,} of the {facts.labels:,} labels, which have "
            f"{facts.lost_share:.1f}% of the real rows."
        )
    if facts.lost_labels and facts.threshold:
        needer = "A label" if facts.labels > 1 else "The corpus"
        sentences.append(f"{needer} needs about {math.ceil(facts.threshold):,} persons at this budget.")
    return " ".join(sentences)


def _people_criterion(evidence: Evidence, facts: SyntheticFacts) -> Criterion:
    """Return the rule that few rows have a label which too few people share. No flag changes it."""
    step = "Add people, merge rare labels with 'label_map', or study a larger budget."
    if evidence.loss and evidence.loss.person_column == "attribute":
        step += f" {NAME_THE_PERSONS}"
    return Criterion(
        "People",
        _describe_people(facts),
        value=facts.lost_share,
        bound=facts.lost_share,
        limit=MOST_ROWS_OF_LOST_LABELS,
        rule="The limit is {}% of the rows." if facts.lost_labels and not facts.is_empty else "",
        is_privacy=False,
        is_final=facts.is_empty,
        step_if_no=step,
    )


def _membership_criterion(evidence: Evidence, facts: SyntheticFacts, limits: Limits) -> Criterion:
    """Return the limit on how well an attacker tells training rows from held-out ones."""
    advantage = facts.membership
    limit = MOST_MEMBERSHIP if limits.max_membership is None else limits.max_membership
    rule = "The limit is {}."
    if math.isnan(advantage.value):
        finding = "There are too few people among the validation rows to try whether members can be told."
        step = "Add rows, or raise 'validation.share'."
    else:
        finding = (
            f"An attacker who tells the corpus's rows from others by the file has {advantage.value:z.1f} "
            f"points more hits than false alarms (up to {advantage.high:z.1f})."
        )
        if facts.membership_ceiling < 100:
            rule += f" By the guarantee, no attacker can get more than {facts.membership_ceiling:.1f}."
        step = advise_more_rows(
            advantage.value, advantage.high, limit, evidence.validation_rows, "validation rows"
        )
    step_if_no = _MEND_THE_SYNTHESIZER
    if facts.has_given_split:
        step_if_no += (
            " If the held-out rows were not drawn at random, the attacker may only be telling their kind."
        )
    return Criterion(
        "Membership",
        finding,
        value=advantage.value,
        bound=advantage.high,
        limit=limit,
        rule=rule,
        flag="max_membership",
        step_if_no=step_if_no,
        step_if_not_known=step,
    )


def _copies_criterion(evidence: Evidence, facts: SyntheticFacts) -> Criterion:
    """Return the rule that the file copies nothing from the corpus. No flag changes it."""
    sentences = []
    if evidence.repeats:
        sentences.append(f"{evidence.repeats:,.0f} synthetic texts repeat a real one.")
    if facts.copies:
        sentences.append(
            f"The file has a run of words or an identifier from {facts.copies:,.0f} more real texts than "
            "chance explains."
        )
    elif facts.copies_in_doubt:
        sentences.append("The file has runs of words from more training rows than chance usually gives.")
    finding = (
        " ".join(sentences) or "No text, phrase or identifier is shown to be copied, beyond coincidence."
    )
    copies = evidence.repeats + facts.copies
    return Criterion(
        "Copies",
        finding,
        value=copies,
        bound=copies + facts.copies_in_doubt,
        limit=0,
        step_if_no=f"{_MEND_THE_SYNTHESIZER} If it has a pool, take near-copies of the corpus out.",
        step_if_not_known="Hold out more rows, so that copies can be told from coincidence.",
    )


def _fit_criterion(evidence: Evidence, facts: SyntheticFacts, limits: Limits) -> Criterion:
    """Return the rule that the file is about what the corpus is about."""
    fit = facts.fit
    limit = LEAST_FIT if limits.min_fit is None else limits.min_fit
    finding = "The fit to the corpus was not measured."
    if not math.isnan(fit.value):
        finding = (
            f"About {facts.on_subject:.0f}% of the file is on the corpus's subject. "
            f"{format_share(fit.value, fit.low)} of the real texts have a roughly similar one in it."
        )
    return Criterion(
        "Fit",
        finding,
        value=fit.value,
        bound=fit.low,
        limit=limit,
        rule="At least {}% must.",
        flag="min_fit",
        is_minimum=True,
        is_privacy=False,
        step_if_no=evidence.advice_on_use or "Write more rows, or study a larger budget.",
        step_if_not_known=advise_more_rows(
            fit.value, fit.low, limit, evidence.validation_rows, "validation rows"
        ),
    )


def synthetic_criteria(evidence: Evidence, facts: SyntheticFacts, limits: Limits) -> Iterator[Criterion]:
    """Yield what a synthetic file must meet beside its guarantee. An empty one fails the first."""
    yield _people_criterion(evidence, facts)
    if facts.is_empty:
        return
    yield _membership_criterion(evidence, facts, limits)
    yield _copies_criterion(evidence, facts)
    yield _fit_criterion(evidence, facts, limits)
    if evidence.kept.has_label:
        yield from criteria_with_label(evidence, limits)
    elif limits.min_utility is not None:
        yield no_label_criterion(evidence)
    if limits.min_cosine is not None:
        finding = "A synthetic text has no original to be compared with."
        step = "Leave out --min-cosine, or choose a mechanism that rewrites."
        yield unmeasured_criterion(COSINE, finding, step, flag="min_cosine", is_privacy=False)
