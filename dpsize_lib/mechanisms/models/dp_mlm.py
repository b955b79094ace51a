"""DP-MLM (Meisenbacher et al. 2024): each token in turn is masked, and privately sampled anew."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dpsize_lib.config import parse
from dpsize_lib.config.base import (
    Allowance,
    Count,
    Distinct,
    Positive,
    Range,
)
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.models.truncation import Truncating, Truncation
from dpsize_lib.mechanisms.randomness.noise import generator
from dpsize_lib.mechanisms.settings import AROUND, GenerativeSettings, options_for
from dpsize_lib.neural.batches import Batcher

if TYPE_CHECKING:
    from dpsize_lib.mechanisms.models.generation.masked_lm import MaskedLM


class DPMLMSettings(GenerativeSettings):
    type: Literal["dp_mlm"] = "dp_mlm"
    model: str = "FacebookAI/roberta-base"
    budgets: Distinct[Positive] = Field(default=[20.0, 22.0, 25.0])
    """Epsilon per token."""
    batch_size: Count = 16
    width: Positive | None = None
    """Logits are clipped to this far below the largest (10 if unset)."""
    clip: Range | None = None
    """A fixed range of logits, in place of `width`."""
    max_tokens: Count = 128
    """The rest of a longer text is left out."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.width and self.clip:
            raise ValueError("give 'width' or 'clip', not both")
        return self

    allowance = Allowance(8000, 2, 20, 8)
    replays = 0  # the attacks use its likelihood instead

    def create(self, budget: float | None, device: str) -> "DPMLM":
        mechanism = DPMLM(budget, device, **self.model_dump(exclude=AROUND))
        mechanism.settings = self  # with what the user chose for long texts
        return mechanism


class DPMLM(Truncating):
    def __init__(self, epsilon: float | None, device: str = "auto", **options: Any) -> None:
        from dpsize_lib.mechanisms.models.generation.token_sampler import TokenSampler

        self.settings: DPMLMSettings = parse(DPMLMSettings, options_for(epsilon, options))
        self.device, self.cut = device, Truncation()
        self.shard_size = 8 * self.settings.batch_size
        self._batcher = Batcher(self.settings.batch_size, device)
        clip, width = self.settings.clip, self.settings.width or 10.0
        budget = epsilon if self.settings.noise else None
        self.sampler = TokenSampler.at("clipped" if clip else "recentered", clip or (-width, 0.0), budget)

    @cached_property
    def _model(self) -> "MaskedLM":
        from dpsize_lib.mechanisms.models.generation.masked_lm import MaskedLM

        return MaskedLM(self.settings, self.device)

    @property
    def vocabulary_size(self) -> int:
        return len(self._model.outputs)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        return Guarantee(
            notion="pure",
            unit="token",
            epsilon=self.sampler.epsilon,
            delta=0.0,
            epsilon_per_document=math.inf,
            caveats=(
                "The number of tokens is not protected. Between two texts of n tokens the loss is n times "
                "epsilon.",
            ),
            parameters={"temperature": self.sampler.temperature, "max_tokens": self.settings.max_tokens},
            epsilon_per_token=self.sampler.epsilon,
        )

    def room(self) -> int:
        return self.settings.max_tokens

    def _tokenize(self, texts: Sequence[str], cut: Truncation) -> list[list[int]]:
        return cut.token_ids(
            self._model.tokenizer, texts, self.settings.max_tokens, split_special_tokens=True
        )

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        originals = self._tokenize(texts, self.cut)
        # A generator per text, so that its draws do not depend on how its batch is made up.
        seeds = rng.bit_generator.seed_seq.spawn(len(texts))  # type: ignore[attr-defined]

        def replace_tokens(batch: list[int]) -> list[str]:
            drafts = {row: list(originals[row]) for row in batch}
            rngs = {row: generator(seeds[row]) for row in batch}
            for place in range(max(map(len, drafts.values()))):
                rows = [row for row in batch if place < len(drafts[row])]
                logits = self._model.logits([originals[r] for r in rows], [drafts[r] for r in rows], place)
                chosen = self.sampler.sample(logits, [rngs[row] for row in rows])
                for row, token in zip(rows, self._model.outputs[chosen.cpu()].tolist(), strict=True):
                    drafts[row][place] = token
            return [self._model.tokenizer.decode(drafts[row]).strip() for row in batch]

        return self._batcher.map(replace_tokens, list(map(len, originals)))

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Of the tokens that the tokenizer makes of each rewrite. Others could spell it too."""
        import torch

        originals, written = (self._tokenize(side, Truncation()) for side in (texts, rewrites))
        columns = {token: column for column, token in enumerate(self._model.outputs.tolist())}
        pairs = [
            row
            for row, (before, after) in enumerate(zip(originals, written, strict=True))
            if len(before) == len(after) and all(token in columns for token in after)
        ]

        def score(batch: list[int]) -> list[float]:
            totals = {pairs[number]: 0.0 for number in batch}
            for place in range(max(len(written[row]) for row in totals)):
                rows = [row for row in totals if place < len(written[row])]
                drafts = [written[row][:place] + originals[row][place:] for row in rows]
                logits = self._model.logits([originals[row] for row in rows], drafts, place)
                chosen = torch.tensor([columns[written[row][place]] for row in rows])
                for row, log in zip(rows, self.sampler.log_chances(logits, chosen).tolist(), strict=True):
                    totals[row] += log
            return list(totals.values())

        logs = np.full(len(texts), -np.inf)
        logs[pairs] = self._batcher.map(score, [len(written[row]) for row in pairs])
        return logs

    def distance(self, first: str, second: str) -> float:
        """Every step sees the whole original, so all tokens count, and not only those that differ."""
        one, other = self._tokenize([first, second], Truncation())
        return math.inf if len(one) != len(other) else len(one) * (one != other)

    def audit_pairs(self) -> list[tuple[str, str]]:
        return [("yes", "no"), ("the war", "the people"), ("we want peace", "they need more")]

    def provenance(self) -> dict[str, Any]:
        return {"model_revision": self._model.revision, **self.cut.counts()}
