"""Which of the jobs that are ready starts first."""

import math
from collections.abc import Mapping

from dpsize_lib.jobs.sizing import Sizing
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.study.layout import Study

_AT_ONCE = ("download_corpus", "build_dataset", "list_guarantees", "judge_dataset")
"""Every verdict waits for these, or they give one."""
_EARLY = (
    "split_dataset",
    "build_word_lists",
    "adapt_bart",
    "embed_public_texts",
    "privatize_dataset",
    "privatize_part",
    "synthesize",
    "replay_dataset",
    "embed_texts",
    "inspect_file",
    "audit_variant",
)
"""Many jobs wait for these, or they take long. A later one starts after an earlier one."""
_STEP_PER_DATASET = 100


def priority(study: Study, sizing: Sizing, rule: str, wildcards: Mapping[str, str]) -> float:
    """Return a number that is higher for a job that should start sooner.

    The datasets take their turns in the study's order, so that the first verdict comes early. Within one,
    each mechanism's first budget goes first, which shows how long the others will take. Then the long jobs go
    before the short ones, which fill the cores at the end.
    """
    if rule in _AT_ONCE:
        return _STEP_PER_DATASET
    fields = dict(wildcards.items())
    dataset = fields.get("dataset")
    turn = study.selected.index(dataset) if dataset in study.selected else 0
    urgency = 0.0
    if rule in _EARLY:
        urgency = len(_EARLY) - _EARLY.index(rule)
    elif rule == "rank_neighbors":  # Smaller sizes go first, since a larger one starts from their counts.
        urgency = -math.log10(2 + sizing.sample_rows(fields["dataset"], float(fields["size"])))
    variant = fields.get("variant", ORIGINAL)
    if variant == ORIGINAL or study.variant(variant).level <= 1:
        urgency += _STEP_PER_DATASET / 2
    return urgency - _STEP_PER_DATASET * turn
