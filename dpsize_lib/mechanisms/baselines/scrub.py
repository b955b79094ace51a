"""Scrubbing, as people do it today: names and identifiers give way to their category, and the rest stays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from dpsize_lib.config.base import Allowance
from dpsize_lib.mechanisms.guarantee import Guarantee, no_guarantee
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.mechanisms.text.identifiers import Span
from dpsize_lib.mechanisms.text.names import Tagger, TaggerSettings, find_name_spans


class ScrubSettings(Declaration, TaggerSettings):
    """A baseline that replaces the names and identifiers which a tagger and some patterns find."""

    type: Literal["scrub"] = "scrub"

    control: ClassVar[bool] = True
    variant_budgets: ClassVar[list[float | None]] = [None]
    allowance = Allowance(
        megabytes=4000, megabytes_per_thousand_rows=2, minutes=15, minutes_per_thousand_rows=2
    )
    replays = 0  # it draws no noise
    only_in_studies = False

    def create(self, budget: float | None, device: str) -> "Scrub":
        return Scrub(self, device)

    @property
    def timed_texts(self) -> int:
        return 64


class Scrub:
    """Replaces each name or identifier by its category, such as "[person]" or "[email]"."""

    shard_size = 1024

    def __init__(self, settings: ScrubSettings, device: str = "auto") -> None:
        self.settings = settings
        self.device = device

    @cached_property
    def _tagger(self) -> Tagger:
        """The tagger is loaded on first use, since stating the guarantee must not need a model."""
        return Tagger(self.settings, self.device)

    def guarantee(self) -> Guarantee:
        return no_guarantee(
            "Only the names and identifiers that are found are replaced; all else is unchanged."
        )

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        spans_by_text = find_name_spans(texts, self._tagger)
        return [_replace_spans(text, spans) for text, spans in zip(texts, spans_by_text, strict=True)]

    def provenance(self) -> dict[str, Any]:
        return {"model_revision": self._tagger.revision}


def _replace_spans(text: str, spans: list[Span]) -> str:
    """Return the text with each span's category in its place. The spans are in order and do not overlap."""
    parts = []
    copied_up_to = 0
    for span in spans:
        parts.append(text[copied_up_to : span.start])
        parts.append(f"[{span.category}]")
        copied_up_to = span.end
    parts.append(text[copied_up_to:])
    return "".join(parts)
