"""What a study has settled where its configuration is silent. Its results folder keeps this in pins.json."""

import json
import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from dpsize_lib.disk.atomic import write_text
from dpsize_lib.errors import DpsizeError

PINS_FILE = "pins.json"


class Pins(BaseModel):
    """Choices that stay the same for as long as a study lives. The configuration overrules each of them."""

    model_commits: dict[str, str] = {}
    """The commit of each Hub model, by its `model_key`."""
    duplicates: dict[str, Literal["together", "near", "apart"]] = {}
    """How the split of a dataset treats copies, by the dataset's name."""
    cutting_mechanisms: list[str] = []
    """The mechanisms whose `long_texts` is 'cut'."""
    cutting_classifiers: list[str] = []
    """The classifiers whose `long_texts` is 'cut'."""


def model_key(model: str, revision: str | None) -> str:
    """Return the name under which a model's commit is pinned. A branch or a tag is part of it."""
    return f"{model}@{revision}" if revision else model


def is_commit(revision: str | None) -> bool:
    """Tell whether a revision is a full commit hash, and not a branch or a tag that can move."""
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


def read_pins(results: Path) -> Pins:
    path = results / PINS_FILE
    if not path.is_file():
        return Pins()
    try:
        return Pins.model_validate_json(path.read_bytes())
    except ValidationError:
        raise DpsizeError(f"{path} is damaged. Mend it, or delete it to let the study choose anew.") from None


def write_pins(pins: Pins, results: Path) -> None:
    write_text(json.dumps(pins.model_dump(), indent=2) + "\n", results / PINS_FILE)
