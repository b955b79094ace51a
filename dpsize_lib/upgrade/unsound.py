"""Fine-tunings that the first release spoilt.

On resuming, it reset the LayerNorm weights of any model that names them gamma and beta.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

_RESUMED = ("Resuming from a checkpoint", "An earlier attempt had finished")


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
    """Tell whether a fit may be one of them. A log that shows an unbroken run clears it."""
    settings = record["settings"]
    if settings.get("stage") != "transformer" or "whole_resume" in record["provenance"]:
        return False
    if settings["role"] == "static" and settings["variant"] != "original":  # It only applies an attacker.
        return False
    logged = log.read_text(errors="replace") if log.is_file() else ""
    if "finished in" in logged and not any(line in logged for line in _RESUMED):
        return False
    return _names_gamma_and_beta(settings["options"]["model"], settings["options"].get("revision"))
