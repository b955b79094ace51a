"""Fetching a study's models ahead of time, so that its jobs can run where there is no network."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dpsize_lib.disk.atomic import write_text
from dpsize_lib.disk.storage import stamp
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.hub import current_commit, download_files

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.codes", "*.jinja"]
_WEIGHTS = ["*.safetensors", "*pytorch_model*.bin"]


def _needed_files(names: list[str]) -> list[str]:
    """Return the files that loading a model takes. A repository may hold its weights in five formats."""
    from huggingface_hub.utils import filter_repo_objects

    folders_with_safetensors = {Path(name).parent for name in names if name.endswith(".safetensors")}
    needed = []
    for name in filter_repo_objects(
        names, allow_patterns=_SMALL_FILES + _WEIGHTS, ignore_patterns=["onnx/*", "openvino/*"]
    ):
        if not (name.endswith(".bin") and Path(name).parent in folders_with_safetensors):
            needed.append(name)
    return needed


def _fetch(model: str, revision: str | None, commit: str | None) -> str:
    """Download a model into the cache, at the study's commit if it has one, and return the commit fetched."""
    # Some mirrors list only a branch, so the commit is named only once the branch has moved on.
    if commit and commit != current_commit(model, revision):
        revision = commit
    files = download_files(
        model, _needed_files, lambda error: f"The model '{model}' could not be fetched ({error}).", revision
    )
    commits = {path.parents[name.count("/")].name for name, path in files.items()}
    if not commits:
        raise DpsizeError(f"'{model}' holds none of a model's files.")
    if len(commits) > 1:
        raise DpsizeError(f"The model '{model}' changed while it was being fetched. Run again.")
    return commits.pop()


def fetch_models(models: Sequence[dict[str, Any]], listing: Path) -> None:
    """Download these models, and list them with their commits."""
    commits = [_fetch(**model) for model in models]
    write_text(json.dumps(stamp({"models": models, "commits": commits}), indent=2), listing)
