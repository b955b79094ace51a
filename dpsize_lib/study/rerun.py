"""Running a study again from its manifest.json, which is given in place of a configuration."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dpsize_lib.disk.checksums import fingerprint

_MANIFEST_KEYS = {
    "format_version",
    "dpsize_version",
    "commits",
    "versions",
    "hardware",
    "model_revisions",
    "dataset_commits",
    "input_sha256",
    "stages",
    "config",
}


def is_manifest(data: Any) -> bool:
    return isinstance(data, dict) and {"dpsize_version", "config"} <= data.keys()


def keys_beside(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys that a later file or --config has added to a manifest."""
    added = {key: value for key, value in manifest.items() if key not in _MANIFEST_KEYS}
    if isinstance(added.get("seeds"), dict):  # This is the manifest's own account of its seeds.
        del added["seeds"]
    return added


def require_filters(config: Mapping[str, Any]) -> None:
    """Stop if a manifest's configuration still has a count in place of a filter's values."""
    for name, dataset in config.get("datasets", {}).items():
        filters = json.dumps([dataset.get("keep"), dataset.get("drop")], default=str)
        if re.search(r'\["\d+ withheld"\]', filters):
            raise ValueError(
                f"a manifest withholds the values under 'keep' and 'drop' of dataset '{name}', which may be "
                "people's names. Give them in a second file after it"
            )


def changed_inputs(data: Any) -> list[str]:
    """Return a sentence for each file that is not the one that the manifest's study read."""
    if not is_manifest(data):
        return []
    sentences = []
    for name, checksum in data.get("input_sha256", {}).items():
        if checksum and Path(name).is_file() and fingerprint(Path(name)) != checksum:
            sentences.append(
                f"{name} differs from the file that the manifest's study read, so the results "
                "will differ too."
            )
    return sentences
