"""The criteria of the guarantee: epsilon and delta for each person, over all rows and releases."""

import math
from collections.abc import Iterator

from dpsize_lib.config.datasets import BY_TEXT
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.verdict.criterion import Criterion, failed_criterion, unmeasured_criterion
from dpsize_lib.verdict.evidence import Evidence, Loss
from dpsize_lib.verdict.limits import MOST_DELTA_TIMES_PERSONS, MOST_EPSILON, Limits
from dpsize_lib.verdict.wording import FINISH_THE_STUDY, NAME_THE_PERSONS, format_budget, quote_names

GUARANTEE = "Guarantee"
EPSILON = "Epsilon per person"
_USE_A_BOUNDED_MECHANISM = "Use a mechanism that bounds what a person loses, such as match or select."


def _describe_loss(loss: Loss) -> str:
    """Say what the person who loses most loses, and what that is made of."""
    if math.isinf(loss.epsilon_per_text):
        return "The guarantee sets no bound on a whole text, and so none on a person."
    sentences = [f"The person who loses most has an epsilon of {format_loss(loss.epsilon)}."]
    if loss.is_per_person:
        sentences.append("That covers all their rows, and whether they are in the corpus at all.")
    elif loss.most_rows > 1:
        per_text = format_loss(loss.epsilon_per_text)
        sentences.append(f"A person has up to {loss.most_rows:,} rows here, each at {per_text}.")
    if loss.earlier_files:
        files = ", ".join(loss.earlier_files)
        sentences.append(f"Up to {format_loss(loss.earlier_epsilon)} was spent before, in {files}.")
    if loss.is_claimed:
        audit = "an audit did not refute it" if loss.is_tested else "no audit could test it"
        sentences.append(f"The guarantee is its maker's claim, and {audit}.")
    return " ".join(sentences)


def _describe_smaller_budget(epsilon_left: float, is_per_person: bool = False) -> str:
    """Return a phrase for the budget that one row of each person can still have."""
    if not math.isfinite(epsilon_left):
        return "a smaller budget"
    unit = "person" if is_per_person else "text"
    return f"an epsilon per {unit} of at most {format_budget(epsilon_left)}"


def _advise_on_many_rows(loss: Loss, epsilon_left: float) -> str:
    """Return the next step for a file in which one person has several rows."""
    if loss.person_column == BY_TEXT:
        return (
            "Copies of one text count as one person's. Remove them, or set 'person: row' if each is "
            "someone else's."
        )
    if not math.isfinite(epsilon_left):
        step = "Cap each person's rows with 'rows_per_author', or study a smaller budget."
    elif 0 < loss.epsilon_per_text <= epsilon_left:
        affordable_rows = math.floor(epsilon_left / loss.epsilon_per_text)
        step = f"Set 'rows_per_author: {affordable_rows}' in the dataset."
    else:
        budget = _describe_smaller_budget(epsilon_left)
        step = f"Set 'rows_per_author: 1' in the dataset, and study a variant with {budget}."
    if loss.person_column == "attribute":
        step += f" {NAME_THE_PERSONS}"
    return step


def _advise_on_excess(loss: Loss, limit: float) -> str:
    """Return the next step for too large an epsilon.

    It fits the cause: the mechanism, earlier releases, many rows per person, or the budget.
    """
    if math.isinf(loss.epsilon_per_text):
        return _USE_A_BOUNDED_MECHANISM
    epsilon_left = limit - loss.earlier_epsilon
    if loss.earlier_files and epsilon_left <= 0:
        return (
            "Earlier releases have spent the whole budget of these people. Hand over one of those "
            "files again."
        )
    if loss.most_rows != 1 and not loss.is_per_person:
        return _advise_on_many_rows(loss, epsilon_left)
    step = f"Study a variant with {_describe_smaller_budget(epsilon_left, loss.is_per_person)}."
    if loss.earlier_files:
        step += " Or hand over an earlier file again, which costs nothing."
    return step


def _epsilon_criterion(loss: Loss, limits: Limits, can_be_released: bool) -> Criterion:
    """Return the limit on each person's epsilon. A claim that no audit has tested bounds nothing."""
    limit = MOST_EPSILON if limits.max_epsilon is None else limits.max_epsilon
    is_untested_claim = loss.is_claimed and not loss.is_tested
    if can_be_released:
        how_to_test = "Run 'dpsize run audit', with more 'audit.trials' if it is inconclusive."
    else:
        how_to_test = "Study the mechanism as a class of your own, which dpsize can audit."
    return Criterion(
        EPSILON,
        _describe_loss(loss),
        value=loss.epsilon,
        bound=math.inf if is_untested_claim else loss.epsilon,
        limit=limit,
        rule="The limit is {}.",
        flag="max_epsilon",
        step_if_no=_advise_on_excess(loss, limit),
        step_if_not_known=f"{how_to_test} Or rest on the attacks alone, with --max-epsilon inf.",
    )


def _delta_criterion(loss: Loss) -> Criterion:
    """Return the rule that each person's delta lies well under one over the number of persons."""
    cap = "" if loss.is_per_person else ", or cap each person's rows with 'rows_per_author'"
    return Criterion(
        "Delta per person",
        f"The chance that the guarantee fails for a person is up to {format_loss(loss.delta)}.",
        value=loss.delta,
        bound=loss.delta,
        limit=math.nextafter(MOST_DELTA_TIMES_PERSONS / loss.persons, 0),
        rule=f"For {loss.persons:,} persons it must be under {{}}.",
        step_if_no=f"Lower the mechanism's 'delta'{cap}.",
    )


def _missing_guarantee(evidence: Evidence) -> Criterion | None:
    """Return the reason why no guarantee holds for the file, or None if one does."""
    if "control" in evidence.flags:
        finding = "It is a control, which a study only compares with."
        return failed_criterion(GUARANTEE, finding, _USE_A_BOUNDED_MECHANISM, is_final=True)
    if "refuted" in evidence.flags:
        finding = "The audit or an attack refuted its guarantee, so it promises nothing."
        step = "Mend the mechanism or its claim. The report says how it failed."
        return failed_criterion(GUARANTEE, finding, step, is_final=True)
    if "no_guarantee" in evidence.flags:
        if evidence.can_be_released:
            step = _USE_A_BOUNDED_MECHANISM
        else:
            step = "State what its maker guarantees, if anything."
        return failed_criterion(GUARANTEE, "It has no privacy guarantee.", step)
    if evidence.synthetic and evidence.synthetic.entangling_keys:
        keys = quote_names(evidence.synthetic.entangling_keys)
        finding = (
            f"Under {keys}, one person can change which rows of others are measured. No epsilon covers that."
        )
        step = f"Give the synthesizer a dataset without {keys}. It bounds each person's weight by itself."
        return failed_criterion(GUARANTEE, finding, step, is_final=True)
    if evidence.kept.with_computed_label:
        names = quote_names(evidence.kept.with_computed_label)
        finding = f"The label is computed from the original text, and {names} would tell it with no noise."
        step = f"Do not keep {names}. --keep label computes the label from the rewrite."
        return failed_criterion(GUARANTEE, finding, step)
    return None


def guarantee_criteria(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    """Yield the limits on epsilon and delta, or else the reason why they cannot be applied."""
    missing_guarantee = _missing_guarantee(evidence)
    loss = evidence.loss
    if missing_guarantee is not None:
        yield missing_guarantee
    elif loss is None:
        yield unmeasured_criterion(EPSILON, "The guarantee is not tabulated yet.", FINISH_THE_STUDY)
    else:
        yield _epsilon_criterion(loss, limits, evidence.can_be_released)
        if loss.delta and math.isfinite(loss.epsilon):
            yield _delta_criterion(loss)
