"""The configurations that an earlier version implied: in its manifests, and for its default study."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from dpsize_lib.study.config import merged
from dpsize_lib.study.pins import is_commit
from dpsize_lib.study.rerun import is_manifest
from dpsize_lib.upgrade.format_1 import cuts_unless_told

_DEFAULT_STUDY_WITH_DP_BART = {
    "datasets": {"sotu_small": {"mechanisms": ["dp_prompt", "dp_bart"]}},
    "replays": {"dp_bart": 0},
}


def upgraded_configuration(data: dict[str, Any], is_default_study: bool) -> dict[str, Any]:
    """Return the configuration with whatever an earlier version left unsaid in it."""
    if is_manifest(data) and data.get("format_version") == 1:
        return _upgraded_manifest(data)
    if is_default_study and _has_dp_bart_rewrites(data):
        return merged(data, _DEFAULT_STUDY_WITH_DP_BART)
    return data


def _has_dp_bart_rewrites(data: dict[str, Any]) -> bool:
    """Tell whether the default study was stored while DP-BART was part of it. It then keeps it."""
    is_unchanged = data.get("datasets", {}).get("sotu_small", {}).get("mechanisms") == ["dp_prompt"]
    return is_unchanged and any(Path(data["results"], "private/sotu_small").glob("dp_bart-*"))


def _upgraded_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return a manifest that spells out its study's commits, and how it treated copies and long texts."""
    config = deepcopy(manifest["config"])
    config.setdefault("validation", {}).setdefault("duplicates", "together")
    for entry in [*config.get("mechanisms", {}).values(), *config.get("classifiers", {}).values()]:
        if cuts_unless_told(entry):
            entry["long_texts"] = "cut"
    config["model_commits"] = {
        model: commits[0]
        for model, commits in manifest.get("model_revisions", {}).items()
        if len(commits) == 1 and is_commit(commits[0])
    }
    return manifest | {"config": config}
