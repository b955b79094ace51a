"""Running a study again from its manifest.json, which is given in place of a configuration."""

import json
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from dpsize_lib.disk.checksums import digest
from dpsize_lib.mechanisms.catalogue import declaration_of
from dpsize_lib.mechanisms.settings import Splittable

_MANIFEST_KEYS = {
    *("format_version", "dpsize_version", "commits", "versions", "hardware", "model_revisions"),
    *("dataset_commits", "input_sha256", "stages", "config"),
}


def is_manifest(data: Any) -> bool:
    return isinstance(data, dict) and {"dpsize_version", "config"} <= data.keys()


def recorded_config(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return its configuration. One that is silent on copies or long texts ran with 'together' and 'cut'."""
    config = deepcopy(manifest["config"])
    config.setdefault("validation", {}).setdefault("duplicates", "together")
    for entry in [*config.get("mechanisms", {}).values(), *config.get("classifiers", {}).values()]:
        if entry.get("type") == "transformer" or issubclass(declaration_of(entry.get("type")), Splittable):
            entry.setdefault("long_texts", "cut")
    return config


def given_beside(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that a later file or --config added to it."""
    own = _MANIFEST_KEYS | ({"seeds"} if isinstance(manifest.get("seeds"), dict) else set())
    return {key: value for key, value in manifest.items() if key not in own}


def require_filters(config: Mapping[str, Any]) -> None:
    for name, dataset in config.get("datasets", {}).items():
        if re.search(
            r'\["\d+ withheld"\]', json.dumps([dataset.get("keep"), dataset.get("drop")], default=str)
        ):
            raise ValueError(
                f"a manifest withholds the values under 'keep' and 'drop' of dataset '{name}', which may be "
                "people's names. Give them in a second file after it"
            )


def changed_inputs(data: Any) -> Iterator[str]:
    """A sentence for each file that is not the one that the manifest's study read."""
    for name, wanted in data.get("input_sha256", {}).items() if is_manifest(data) else ():
        if wanted and Path(name).is_file() and digest(Path(name)) != wanted:
            yield (
                f"{name} differs from the file that the manifest's study read, so the results will differ "
                "too."
            )
