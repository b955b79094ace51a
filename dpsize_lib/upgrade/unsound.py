"""Results of format 1 that have to be made again although nothing behind them has changed."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.store.specification import PlannedJob

_RESUMED = ("Resuming from a checkpoint", "An earlier attempt had finished")


def _needed_column(job: PlannedJob) -> str | None:
    """Return the column that the oldest results of this job lack, if the analysis now needs one."""
    settings = job.settings
    if job.rule == "rank_neighbors":
        return "tied"
    if job.rule == "audit_variant":
        return "detectable"
    if settings.get("role") == "utility":
        return None if settings["variant"] == ORIGINAL else "predicted_on_original"
    if "role" in settings and settings["stage"] != "plugin":
        return "leads"
    return None


def has_all_columns(job: PlannedJob) -> bool:
    """Tell whether the job's stored result has all that the analysis reads."""
    from dpsize_lib.disk.storage import column_names

    column = _needed_column(job)
    return column is None or column in column_names(Path(job.outputs[0]))


def _names_gamma_and_beta(model: str, revision: str | None) -> bool:
    """Tell whether the model's weights use those names, or are not on this machine to be checked."""
    from huggingface_hub import try_to_load_from_cache

    folder = Path(model)
    if not folder.is_dir():
        with suppress(ValueError):  # It is no valid name.
            config = try_to_load_from_cache(model, "config.json", revision=revision)
            if isinstance(config, str):
                folder = Path(config).parent
    starts = []
    for path in [*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")]:
        with path.open("rb") as file:
            starts.append(file.read(2**20))  # Both formats list their names first.
    return not starts or any(b"LayerNorm.gamma" in start for start in starts)


def lost_its_layer_norms(record: Mapping[str, Any], log: Path) -> bool:
    """Tell whether a fine-tuning may have been spoilt. A log that shows an unbroken run clears it.

    On resuming, the first release reset the LayerNorm weights of any model that names them gamma and beta.
    """
    settings = record["settings"]
    if settings.get("stage") != "transformer" or "whole_resume" in record["provenance"]:
        return False
    if settings["role"] == "static" and settings["variant"] != ORIGINAL:  # It only applies an attacker.
        return False
    logged = log.read_text(errors="replace") if log.is_file() else ""
    if "finished in" in logged and not any(line in logged for line in _RESUMED):
        return False
    return _names_gamma_and_beta(settings["options"]["model"], settings["options"].get("revision"))
