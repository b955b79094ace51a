"""Fetching a study's models ahead of time, so that its jobs can run where there is no network."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.hub import download_files
from dpsize_lib.study.jobs import Study

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.codes", "*.jinja"]
_WEIGHTS = ["*.safetensors", "*pytorch_model*.bin"]


def hub_models(study: Study) -> list[dict[str, Any]]:
    """Those that the selected datasets need and that are no local folders."""
    config = study.config
    used: list[object] = [one for v in study.variants_of(study.selected) for one in v.settings.downloads()]
    used += [config.classifiers[name] for name in config.classifier]
    used += [one for attack in study.chosen_attacks().values() for one in attack.downloads()]
    used.append(config.neighbors.encoder)  # the preview needs it even where no ranks are asked for
    named = dict.fromkeys((one.model, one.revision) for one in used if isinstance(one, ModelSettings))
    return [{"model": model, "revision": revision} for model, revision in named if not Path(model).is_dir()]


def _needed(names: list[str]) -> Iterable[str]:
    from huggingface_hub.utils import filter_repo_objects

    # Repositories hold the same weights in up to five formats.
    safe = {Path(name).parent for name in names if name.endswith(".safetensors")}
    found = filter_repo_objects(
        names, allow_patterns=_SMALL_FILES + _WEIGHTS, ignore_patterns=["onnx/*", "openvino/*"]
    )
    return (name for name in found if not (name.endswith(".bin") and Path(name).parent in safe))


def _fetch(model: str, revision: str | None) -> str:
    files = download_files(
        model, _needed, lambda kind: f"The model '{model}' could not be fetched ({kind}).", revision
    )
    commits = {path.parents[name.count("/")].name for name, path in files.items()}
    if not commits:
        raise DpsizeError(f"'{model}' holds none of a model's files.")
    if len(commits) > 1:
        raise DpsizeError(f"The model '{model}' changed while it was being fetched. Run again.")
    return commits.pop()


def fetch_models(models: Sequence[dict[str, Any]], receipt: Path) -> None:
    from dpsize_lib.disk.storage import stamp, write_text

    commits = [_fetch(**model) for model in models]
    write_text(json.dumps(stamp({"models": models, "commits": commits}), indent=2), receipt)


def all_fetched(study: Study, receipt: Path) -> bool:
    fetched = json.loads(receipt.read_text())["models"] if receipt.is_file() else None
    return fetched is not None and all(model in fetched for model in hub_models(study))
