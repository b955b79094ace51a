"""The version of each stage, which is part of the settings of each of its jobs."""

from typing import Any

from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.mechanisms.catalogue import DECLARATION_BY_STAGE

STAGE_VERSIONS = {
    "download": 1,
    "dataset": 1,
    "word_lists": 1,
    "adapt": 1,
    **{stage: declaration.version for stage, declaration in DECLARATION_BY_STAGE.items()},
    "audit": 3,
    "preview": 1,
    "split": 1,
    "subsample": 1,
    "linear": 1,
    "transformer": 1,
    "embed": 1,
    "neighbors": 1,
    "attack": 1,
    "model_attack": 1,
    "replays": 1,
    **{name: attack.version for name, attack in OPTIONAL.items()},
    "fidelity": 1,
    "inspection": 1,
    "model_inspection": 1,
    "synthetic_attack": 1,
    "model_synthetic_attack": 1,
    "synthetic_score": 1,
    "score": 6,
    "report": 7,  # This covers statistics, tables and figures, which share code and take seconds.
}
"""An edit to this library reruns nothing by itself. Raise a stage's number when its results change."""


def job_settings(stage: str, **settings: Any) -> dict[str, Any]:
    """Return the settings of a job of this stage."""
    return {"stage": stage, "stage_version": STAGE_VERSIONS[stage], **settings}
