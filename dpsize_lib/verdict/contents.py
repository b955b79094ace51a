"""The criteria of what the file holds, and of whether the study speaks of that file at all."""

import math
from collections.abc import Iterator

from dpsize_lib.corpora.checks.copies import COMMON_ROWS
from dpsize_lib.verdict.criterion import Criterion, broken, unmeasured
from dpsize_lib.verdict.evidence import Evidence, KeptColumns

KEPT, REPEATS = "Kept columns", "Repeated originals"
FINISH = "Finish the study with 'dpsize run'."


def kept_criteria(kept: KeptColumns) -> Iterator[Criterion]:
    """Yield the rules for the kept columns, which no flag changes."""
    if kept.with_originals:
        names = ", ".join(f"'{name}'" for name in kept.with_originals)
        finding = f"Original text stands, whole or in part, in {names}."
        yield broken(KEPT, finding, f"Do not keep {names}.", is_final=True)
    names = ", ".join(f"'{name}'" for name in kept.names)
    if not kept.names:
        finding = "No column is kept beside the rewrites."
    elif kept.rare_rows:
        finding = (
            f"{kept.rare_rows:,} rows have values in {names} that fewer than {COMMON_ROWS} "
            f"{kept.counted} share."
        )
    else:
        finding = f"The file keeps {names}. No value there is rare or holds original text."
    yield Criterion(
        KEPT,
        finding,
        value=kept.rare_rows,
        bound=kept.rare_rows,
        limit=0,
        is_final=kept.to_coarsen_may_be_text,
        step_if_no=(
            f"Coarsen '{kept.to_coarsen}', or leave it out. A date can become a year, and rare "
            "classes of the "
            "label can be merged with 'label_map'."
        ),
    )


def repeats_criterion(evidence: Evidence) -> Criterion:
    """Return the rule that no rewrite is an original, which no flag changes."""
    if math.isnan(evidence.repeats):
        return unmeasured(REPEATS, "The rewrites are not compared with the originals yet.", FINISH)
    finding = "No rewrite repeats an original, beyond coincidence."
    if evidence.repeats:
        finding = f"{evidence.repeats:,.0f} rewrites repeat an original, of their own row or of another."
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
        yield broken(
            "Alignment",
            "The rewrites look misaligned with their originals, which would hide every leak.",
            "Put each rewrite in the row of its original.",
        )
    if evidence.pending:
        yield unmeasured("Unfinished", f"Not tried yet: {', '.join(evidence.pending)}.", FINISH)
    elif evidence.studied_rows < evidence.rows:
        yield unmeasured(
            "Size",
            f"The file has {evidence.rows:,} rows, and the study's largest sample {evidence.studied_rows:,}.",
            "Add 1, which stands for all rows, to 'sizes'.",
        )
