"""Stored results that have the present settings, and must be made again all the same."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dpsize_lib.neural.hub import has_legacy_names
from dpsize_lib.study.config import Config

_UNBROKEN, _RESUMED = "finished in", ("Resuming from a checkpoint", "An earlier attempt had finished")


def lost_its_layer_norms(record: Mapping[str, Any], log: Path) -> bool:
    """A fine-tuning that resumed lost them if its model names them gamma and beta. Its log can clear it."""
    made = record.get("settings", {})
    if made.get("stage") != "transformer" or "whole_resume" in record["provenance"]:
        return False
    if made["role"] == "static" and made["variant"] != "original":  # it only applies an attacker
        return False
    said = log.read_text(errors="replace") if log.is_file() else ""
    if _UNBROKEN in said and not any(line in said for line in _RESUMED):
        return False
    return has_legacy_names(made["options"]["model"], made["options"].get("revision"))


def is_unsound(record: Mapping[str, Any], log: Path, config: Config) -> bool:
    if record.get("settings", {}).get("stage") == "embed":  # of long texts, which were read in the other way
        if config.neighbors.long_texts == "cut":
            return bool(record.get("in_pieces"))
        return bool(record.get("truncated")) and "in_pieces" not in record
    return lost_its_layer_norms(record, log)
