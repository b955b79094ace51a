"""A job's settings, which decide whether Snakemake runs it again."""

import json
from typing import Any

from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.mechanisms.catalogue import BY_STAGE

STAGE_VERSIONS = {
    "download": 1,
    "dataset": 1,
    "word_lists": 1,
    "adapt": 1,
    **{stage: kind.version for stage, kind in BY_STAGE.items()},
    "audit": 3,
    "preview": 1,
    "subsample": 1,
    "linear": 1,
    "transformer": 1,
    "embed": 1,
    "neighbors": 1,
    "attack": 1,
    "model_attack": 1,
    "replays": 1,
    **{name: kind.version for name, kind in OPTIONAL.items()},
    "fidelity": 1,
    **dict.fromkeys(["inspection", "model_inspection"], 1),
    "score": 6,
    "report": 6,  # statistics, tables and figures, which share code and take seconds
}
"""Snakemake does not see edits to this library. Raise a stage's number when its results change."""


def job_settings(stage: str, **settings: Any) -> str:
    return json.dumps({"stage": stage, "stage_version": STAGE_VERSIONS[stage], **settings})
