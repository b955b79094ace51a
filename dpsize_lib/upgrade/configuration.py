"""The configurations that an earlier version implied: in its manifests, and for its default study."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from dpsize_lib.errors import DpsizeError
from dpsize_lib.runtime.launch import workflow_folder
from dpsize_lib.store.paths import KINDS
from dpsize_lib.study.config import merged, read_config_files
from dpsize_lib.study.pins import is_commit
from dpsize_lib.study.rerun import is_manifest
from dpsize_lib.upgrade.format_1 import cuts_unless_told

_BUNDLED_ROWS = 10_000
_DEFAULT_STUDY_WITH_DP_BART = {
    "datasets": {"sotu_small": {"mechanisms": ["dp_prompt", "dp_bart"]}},
    "replays": {"dp_bart": 0},
}


def upgraded_configuration(data: dict[str, Any], is_default_study: bool) -> dict[str, Any]:
    """Return the configuration with whatever an earlier version left unsaid in it."""
    if is_manifest(data) and data.get("format_version") == 1:
        return _upgraded_manifest(data)
    if is_default_study and _is_shipped_default(data) and _holds_long_demo(Path(data["results"])):
        return _long_demo(data)
    return data


def _is_shipped_default(data: dict[str, Any]) -> bool:
    """Tell the default study from one that the command line or a Snakefile of the user's describes."""
    return "results" in data and "sotu_answers" in data.get("datasets", {})


def _holds_long_demo(results: Path) -> bool:
    """Tell whether the default study was stored while it had all of the bundled sentences."""
    stored = results / KINDS["dataset"].format(dataset="sotu")
    if not stored.is_file():
        return False
    from dpsize_lib.disk.storage import count_rows

    try:
        return count_rows(stored) == _BUNDLED_ROWS
    except DpsizeError:  # It is damaged, and will be built again.
        return False


def _changes(data: dict[str, Any], default: dict[str, Any]) -> dict[str, Any]:
    """Return the settings, at any depth, in which a configuration differs from the default."""
    changes = {}
    for key, value in data.items():
        if isinstance(value, dict) and isinstance(default.get(key), dict):
            changes[key] = _changes(value, default[key])
        elif value != default.get(key):
            changes[key] = value
    return {key: value for key, value in changes.items() if value != {}}


def _long_demo(data: dict[str, Any]) -> dict[str, Any]:
    """Return the configuration that the stored default study had, with what the command line has changed.

    If it was stored while DP-BART was part of it, it keeps that too.
    """
    folder = workflow_folder() / "config"
    changes = _changes(data, read_config_files([folder / "config.yaml"]))
    config = read_config_files([folder / "long_demo.yaml"]) | {"results": data["results"]}
    if any(Path(data["results"], "private/sotu_small").glob("dp_bart-*")):
        config = merged(config, _DEFAULT_STUDY_WITH_DP_BART)
    return merged(config, changes)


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
