"""The rewriting mechanisms, behind one protocol and a registry that imports only what is asked for."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from dpsize_lib.config import parse
from dpsize_lib.config.mechanisms import Budgeted, MechanismSettings, PluginMechanismSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.plugin import PluginMechanism
from dpsize_lib.plugins import MECHANISMS, instantiate

__all__ = ["Guarantee", "Mechanism", "create_mechanism", "mechanism_for_job"]

_REGISTRY = {
    "diffractor": "dpsize_lib.mechanisms.diffractor:Diffractor",
    "dp_prompt": "dpsize_lib.mechanisms.dp_prompt:DPPrompt",
    "dp_bart": "dpsize_lib.mechanisms.dp_bart:DPBart",
    "files": "dpsize_lib.mechanisms.rewritten:Rewritten",
    "redact": "dpsize_lib.mechanisms.controls:Redact",
    "shuffle": "dpsize_lib.mechanisms.controls:Shuffle",
}
_BASELINES = {
    "laplace": "dpsize_lib.mechanisms.laplace:Laplace",
    "dp_mlm": "dpsize_lib.mechanisms.dp_mlm:DPMLM",
}
"""These are created just as a user's own class is, so they serve as examples of one."""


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
    """`budget` is None for a control, and for a user's mechanism that has no budgets."""
    if budget is None and isinstance(settings, Budgeted) and not settings.control:
        raise DpsizeError(f"The mechanism {settings.type} needs a budget.")
    if isinstance(settings, PluginMechanismSettings):
        return PluginMechanism.load(settings, budget, device)
    if settings.type in _BASELINES:
        return instantiate(_BASELINES[settings.type], MECHANISMS, [budget], settings.model_dump(), device)
    module, name = _REGISTRY[settings.type].split(":")
    return getattr(import_module(module), name)(settings, budget, device)


def mechanism_for_job(variant: dict[str, Any], device: str) -> Mechanism:
    """The mechanism that a job's settings describe."""
    return create_mechanism(parse(MechanismSettings, variant["mechanism"]), variant["budget"], device)
