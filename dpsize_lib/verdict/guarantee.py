"""The criteria of the guarantee: epsilon and delta for each person, over all rows and releases."""

import math
from collections.abc import Iterator

from dpsize_lib.config.datasets import BY_TEXT
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.verdict.contents import FINISH
from dpsize_lib.verdict.criterion import Criterion, broken, unmeasured
from dpsize_lib.verdict.evidence import Evidence, Loss
from dpsize_lib.verdict.limits import MOST_DELTA_TIMES_PERSONS, MOST_EPSILON, Limits

EPSILON = "Epsilon per person"
BOUNDED_MECHANISM = "Use a mechanism that bounds the loss of a whole text, such as select."


def _finding(loss: Loss) -> str:
    if math.isinf(loss.epsilon_per_text):
        return "The guarantee sets no bound on a whole text, and so none on a person."
    finding = f"The person who loses most has an epsilon of {format_loss(loss.epsilon)}."
    if loss.most_rows > 1:
        finding += (
            f" A person has up to {loss.most_rows:,} rows here, each at {format_loss(loss.epsilon_per_text)}."
        )
    if loss.earlier_files:
        finding += (
            f" Up to {format_loss(loss.earlier_epsilon)} was spent before, in "
            f"{', '.join(loss.earlier_files)}."
        )
    if loss.is_claimed:
        tested = "an audit did not refute it" if loss.is_tested else "no audit could test it"
        finding += f" The guarantee is its maker's claim, and {tested}."
    return finding


def _smaller_budget(left: float) -> str:
    if not math.isfinite(left):
        return "a smaller budget"
    return f"an epsilon per text of at most {math.floor(1000 * left) / 1000:g}"


def _step(loss: Loss, limit: float) -> str:
    """Name what causes the excess: the mechanism, earlier releases, many rows per person, or the budget."""
    if math.isinf(loss.epsilon_per_text):
        return BOUNDED_MECHANISM
    left = limit - loss.earlier_epsilon
    if loss.earlier_files and left <= 0:
        return (
            "Earlier releases have spent the whole budget of these people. Hand over one of those "
            "files again."
        )
    if loss.most_rows == 1:
        reuse = " Or hand over an earlier file again, which costs nothing." if loss.earlier_files else ""
        return f"Study a variant with {_smaller_budget(left)}.{reuse}"
    if loss.person_column == BY_TEXT:
        return (
            "Copies of one text count as one person's. Remove them, or set 'person: row' if each is "
            "someone else's."
        )
    if not math.isfinite(left):
        step = "Cap each person's rows with 'rows_per_author', or study a smaller budget."
    elif 0 < loss.epsilon_per_text <= left:
        step = f"Set 'rows_per_author: {math.floor(left / loss.epsilon_per_text)}' in the dataset."
    else:
        step = f"Set 'rows_per_author: 1' in the dataset, and study a variant with {_smaller_budget(left)}."
    if loss.person_column == "attribute":
        step += (
            " Each value of the attribute counts as one person. If it is a group such as gender, name the "
            "column of persons under 'person', or set 'person: row' if each row is someone else's."
        )
    return step


def _epsilon(loss: Loss, limits: Limits, can_be_released: bool) -> Criterion:
    limit = MOST_EPSILON if limits.max_epsilon is None else limits.max_epsilon
    if can_be_released:
        test = "Run 'dpsize run audit', with more 'audit.trials' if it is inconclusive."
    else:
        test = "Study the mechanism as a class of your own, which dpsize can audit."
    return Criterion(
        EPSILON,
        _finding(loss),
        value=loss.epsilon,
        bound=math.inf if loss.is_claimed and not loss.is_tested else loss.epsilon,
        limit=limit,
        rule="The limit is {}.",
        flag="max_epsilon",
        step_if_no=_step(loss, limit),
        step_if_not_known=f"{test} Or rest on the attacks alone, with --max-epsilon inf.",
    )


def _delta(loss: Loss) -> Criterion:
    return Criterion(
        "Delta per person",
        f"The chance that the guarantee fails for a person is up to {format_loss(loss.delta)}.",
        value=loss.delta,
        bound=loss.delta,
        limit=math.nextafter(MOST_DELTA_TIMES_PERSONS / loss.persons, 0),
        rule=f"For {loss.persons:,} persons it must be under {{}}.",
        step_if_no="Lower the mechanism's 'delta', or cap each person's rows with 'rows_per_author'.",
    )


def guarantee_criteria(evidence: Evidence, limits: Limits) -> Iterator[Criterion]:
    """Yield what the guarantee must meet."""
    if "control" in evidence.flags:
        finding = "It is a control, which a study only compares with."
        yield broken("Guarantee", finding, BOUNDED_MECHANISM, is_final=True)
    elif "refuted" in evidence.flags:
        finding = "The audit or linkage refuted its guarantee, so it promises nothing."
        yield broken(
            "Guarantee",
            finding,
            "Mend the mechanism or its claim. The report says how it failed.",
            is_final=True,
        )
    elif "no_guarantee" in evidence.flags:
        step = (
            BOUNDED_MECHANISM if evidence.can_be_released else "State what its maker guarantees, if anything."
        )
        yield broken("Guarantee", "It has no privacy guarantee.", step)
    elif evidence.kept.with_computed_label:
        names = ", ".join(f"'{name}'" for name in evidence.kept.with_computed_label)
        finding = f"The label is computed from the original text, and {names} would tell it with no noise."
        yield broken(
            "Guarantee", finding, f"Do not keep {names}. --keep label computes the label from the rewrite."
        )
    elif evidence.loss is None:
        yield unmeasured(EPSILON, "The guarantee is not tabulated yet.", FINISH)
    else:
        yield _epsilon(evidence.loss, limits, evidence.can_be_released)
        if evidence.loss.delta and math.isfinite(evidence.loss.epsilon):
            yield _delta(evidence.loss)
