"""A job's settings, which decide whether Snakemake runs it again."""

import json
from typing import Any

STAGE_VERSIONS = {
    "download": 1,
    "dataset": 1,
    "word_lists": 1,
    "adapt": 1,
    "diffractor": 1,
    "dp_prompt": 1,
    "dp_bart": 1,
    "dp_mlm": 1,
    "laplace": 1,
    "plugin": 1,
    "files": 1,
    "redact": 1,
    "shuffle": 1,
    "audit": 1,
    "preview": 1,
    "subsample": 1,
    "linear": 1,
    "transformer": 1,
    "embed": 1,
    "neighbors": 1,
    "fidelity": 1,
    "score": 3,
    "report": 3,  # statistics, tables and figures, which share code and take seconds
}
"""Snakemake does not see edits to this library. Raise a stage's number when its results change."""


def job_settings(stage: str, **settings: Any) -> str:
    return json.dumps({"stage": stage, "stage_version": STAGE_VERSIONS[stage], **settings})
