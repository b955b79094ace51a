"""Scrubbing, as people do it today: names and identifiers are replaced by their kind, and the rest stays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from dpsize_lib.config.base import Allowance
from dpsize_lib.mechanisms.guarantee import Guarantee, no_guarantee
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.mechanisms.text.names import Tagger, TaggerSettings, name_spans


class ScrubSettings(Declaration, TaggerSettings):
    control: ClassVar[bool] = True
    variant_budgets: ClassVar[list[float | None]] = [None]

    type: Literal["scrub"] = "scrub"

    allowance = Allowance(4000, 2, 15, 2)
    replays = 0  # it draws no noise
    only_in_studies = False

    def create(self, budget: float | None, device: str) -> "Scrub":
        return Scrub(self, device)

    @property
    def timed_texts(self) -> int:
        return 64


class Scrub:
    shard_size = 1024

    def __init__(self, settings: ScrubSettings, device: str = "auto") -> None:
        self.settings, self.device = settings, device

    @cached_property
    def _tagger(self) -> Tagger:
        return Tagger(self.settings, self.device)

    def guarantee(self) -> Guarantee:
        return no_guarantee(
            "Only the names and identifiers that are found are replaced; all else is unchanged."
        )

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        scrubbed = []
        for text, spans in zip(texts, name_spans(texts, self._tagger), strict=True):
            starts = [0, *(span.end for span in spans)]
            parts = (f"{text[at : span.start]}[{span.kind}]" for at, span in zip(starts, spans, strict=False))
            scrubbed.append("".join(parts) + text[starts[-1] :])
        return scrubbed

    def provenance(self) -> dict[str, Any]:
        return {"model_revision": self._tagger.revision}
