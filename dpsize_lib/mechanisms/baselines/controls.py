"""Controls that mark the ends of the scale: text that says nothing, and text that belongs to another row."""

import sys
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from dpsize_lib.mechanisms.guarantee import Guarantee, no_guarantee
from dpsize_lib.mechanisms.settings import Declaration

REDACTED = "[redacted]"


class ControlSettings(Declaration):
    control: ClassVar[bool] = True
    replays = 0
    variant_budgets: ClassVar[list[float | None]] = [None]

    type: Literal["redact", "shuffle"]

    def create(self, budget: float | None, device: str) -> "Redact | Shuffle":
        return Redact(self) if self.type == "redact" else Shuffle(self)


class _Control:
    shard_size = sys.maxsize

    def __init__(self, settings: ControlSettings, budget: None = None, device: str = "cpu") -> None:
        self.settings = settings

    def provenance(self) -> dict[str, Any]:
        return {}


class Redact(_Control):
    def guarantee(self) -> Guarantee:
        return Guarantee("pure", "document", 0.0, 0.0, 0.0, epsilon_per_token=0.0)

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        return [REDACTED] * len(texts)


class Shuffle(_Control):
    def guarantee(self) -> Guarantee:
        return no_guarantee("Every text is released as it is, in another row.")

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        """Along one random cycle, so that no row keeps its own text."""
        cycle = rng.permutation(len(texts))
        source = np.empty_like(cycle)
        source[cycle] = np.roll(cycle, 1)
        return [texts[row] for row in source]
