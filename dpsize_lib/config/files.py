"""Reading configuration files as Snakemake does, for the commands that do without it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from dpsize_lib.config.base import parse
from dpsize_lib.config.study import Config
from dpsize_lib.errors import DpsizeError


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}


def load_config(files: Sequence[Path]) -> Config:
    merged: dict[str, Any] = {}
    for path in files:
        try:
            content = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_bytes())
        except (ValueError, yaml.YAMLError) as error:
            raise DpsizeError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
        if not isinstance(content, dict):
            raise DpsizeError(f"{path} must hold keys and values, such as 'datasets:'.")
        merged = _merged(merged, content)
    return parse(Config, merged)
