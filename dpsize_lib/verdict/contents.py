"""The criteria of what the file holds, and of whether the study speaks of that file at all."""

import math
from collections.abc import Iterator

from dpsize_lib.corpora.checks.copies import COMMON_ROWS
from dpsize_lib.verdict.criterion import Criterion, failed_criterion, unmeasured_criterion
from dpsize_lib.verdict.evidence import Evidence, KeptColumns
from dpsize_lib.verdict.wording import FINISH_THE_STUDY, quote_names

KEPT = "Kept columns"
REPEATS = "Repeated originals"


def _describe_rare_values(kept: KeptColumns) -> str:
    """Say how many rows the values of the kept columns single out."""
    if not kept.names:
        return "No column is kept beside the rewrites."
    names = quote_names(kept.names)
    if kept.rare_rows:
        return (
            f"{kept.rare_rows:,} rows have values in {names} that fewer than {COMMON_ROWS} "
            f"{kept.counted} share."
        )
    return f"The file keeps {names}. No value there is rare or holds original text."


def kept_criteria(kept: KeptColumns) -> Iterator[Criterion]:
    """Yield the rules that no kept column holds original text or a rare value. No flag changes them."""
    if kept.with_originals:
        names = quote_names(kept.with_originals)
        finding = f"Original text stands, whole or in part, in {names}."
        yield failed_criterion(KEPT, finding, f"Do not keep {names}.", is_final=True)
    yield Criterion(
        KEPT,
        _describe_rare_values(kept),
        value=kept.rare_rows,
        bound=kept.rare_rows,
        limit=0,
        is_final=kept.to_coarsen_may_be_text,
        step_if_no=(
            f"Coarsen '{kept.to_coarsen}', or leave it out. A date can become a year, and rare classes of "
            "the label can be merged with 'label_map'."
        ),
    )


def repeats_criterion(evidence: Evidence) -> Criterion:
    """Return the rule that no rewrite is an original. No flag changes it."""
    if math.isnan(evidence.repeats):
        finding = "The rewrites are not compared with the originals yet."
        return unmeasured_criterion(REPEATS, finding, FINISH_THE_STUDY)
    if evidence.repeats:
        finding = f"{evidence.repeats:,.0f} rewrites repeat an original, of their own row or of another."
    else:
        finding = "No rewrite repeats an original, beyond coincidence."
    return Criterion(
        REPEATS,
        finding,
        value=evidence.repeats,
        bound=evidence.repeats,
        limit=0,
        step_if_no=(
            "Study a smaller budget. If the mechanism answers from a pool, take near-copies of the "
            "corpus out of it."
        ),
    )


def study_criteria(evidence: Evidence) -> Iterator[Criterion]:
    """Yield the reasons why the study's measures may not hold for the file."""
    if "misaligned" in evidence.flags:
        yield failed_criterion(
            "Alignment",
            "The rewrites look misaligned with their originals, which would hide every leak.",
            "Put each rewrite in the row of its original.",
        )
    if evidence.pending:
        finding = f"Not tried yet: {', '.join(evidence.pending)}."
        yield unmeasured_criterion("Unfinished", finding, FINISH_THE_STUDY)
    elif evidence.studied_rows < evidence.rows:
        yield unmeasured_criterion(
            "Size",
            f"The file has {evidence.rows:,} rows, and the study's largest sample {evidence.studied_rows:,}.",
            "Add 1, which stands for all rows, to 'sizes'.",
        )
