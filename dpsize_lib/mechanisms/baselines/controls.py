"""Controls that mark the ends of the scale: text that says nothing, and text that belongs to another row."""

import sys
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from dpsize_lib.mechanisms.guarantee import Guarantee, no_guarantee
from dpsize_lib.mechanisms.settings import Declaration

REDACTED = "[redacted]"


class ControlSettings(Declaration):
    """A control that replaces every text by one marker (redact), or by another row's text (shuffle)."""

    type: Literal["redact", "shuffle"]

    control: ClassVar[bool] = True
    variant_budgets: ClassVar[list[float | None]] = [None]
    replays = 0

    @property
    def is_random(self) -> bool:
        return self.type == "shuffle"

    def create(self, budget: float | None, device: str) -> "Redact | Shuffle":
        if self.type == "redact":
            return Redact(self)
        return Shuffle(self)


class _Control:
    """What the two controls share."""

    shard_size = sys.maxsize
    """A control gets the whole dataset in one call, since a shuffle has to reach every row."""

    def __init__(self, settings: ControlSettings) -> None:
        self.settings = settings

    def provenance(self) -> dict[str, Any]:
        return {}


class Redact(_Control):
    """Writes the same marker for every text, and so loses no privacy at all."""

    def guarantee(self) -> Guarantee:
        return Guarantee(
            notion="pure", unit="document", epsilon=0.0, epsilon_per_document=0.0, epsilon_per_token=0.0
        )

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        return [REDACTED] * len(texts)


class Shuffle(_Control):
    """Gives every row the text of another row."""

    def guarantee(self) -> Guarantee:
        return no_guarantee("Every text is released as it is, in another row.")

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        """Move the texts one step along a random cycle, so that no row keeps its own text."""
        cycle = rng.permutation(len(texts))
        source_rows = np.empty_like(cycle)
        source_rows[cycle] = np.roll(cycle, 1)
        return [texts[row] for row in source_rows]
