"""A job's settings, which decide whether Snakemake runs it again."""

import json
from typing import Any

from dpsize_lib.mechanisms.catalogue import BY_STAGE

STAGE_VERSIONS = {
    "download": 1,
    "dataset": 1,
    "word_lists": 1,
    "adapt": 1,
    **{stage: kind.version for stage, kind in BY_STAGE.items()},
    "audit": 1,
    "preview": 1,
    "subsample": 1,
    "linear": 1,
    "transformer": 1,
    "embed": 1,
    "neighbors": 1,
    "attack": 1,
    "fidelity": 1,
    "score": 3,
    "report": 3,  # statistics, tables and figures, which share code and take seconds
}
"""Snakemake does not see edits to this library. Raise a stage's number when its results change."""


def job_settings(stage: str, **settings: Any) -> str:
    return json.dumps({"stage": stage, "stage_version": STAGE_VERSIONS[stage], **settings})
