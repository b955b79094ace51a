"""The rewriting mechanisms, behind one protocol and a registry that imports only what is asked for."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from dpsize_lib.config import parse
from dpsize_lib.config.mechanisms import MechanismSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import Guarantee

__all__ = ["Guarantee", "Mechanism", "create_mechanism", "mechanism_for_job"]

_REGISTRY = {
    "diffractor": "dpsize_lib.mechanisms.diffractor:Diffractor",
    "dp_prompt": "dpsize_lib.mechanisms.dp_prompt:DPPrompt",
    "dp_bart": "dpsize_lib.mechanisms.dp_bart:DPBart",
    "redact": "dpsize_lib.mechanisms.controls:Redact",
    "shuffle": "dpsize_lib.mechanisms.controls:Shuffle",
}


class Mechanism(Protocol):
    shard_size: int
    """How many texts `rewrite` should be given at once."""

    def guarantee(self) -> Guarantee:
        """What `rewrite` delivers. Needs no text and no model weights."""

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        """One rewrite per text, in order, with all randomness taken from `rng`."""

    def provenance(self) -> dict[str, Any]:
        """What to record beside the rewrites, such as the model's revision."""


def create_mechanism(settings: MechanismSettings, budget: float | None, device: str = "auto") -> Mechanism:
    """`budget` is None for a control."""
    if budget is None and not settings.control:
        raise DpsizeError(f"The mechanism {settings.type} needs a budget.")
    module, name = _REGISTRY[settings.type].split(":")
    return getattr(import_module(module), name)(settings, budget, device)


def mechanism_for_job(variant: dict[str, Any], device: str) -> Mechanism:
    """The mechanism that a job's settings describe."""
    return create_mechanism(parse(MechanismSettings, variant["mechanism"]), variant["budget"], device)
