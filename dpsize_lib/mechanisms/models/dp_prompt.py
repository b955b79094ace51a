"""DP-Prompt (Utpala et al. 2023): a language model paraphrases, and each token is sampled privately."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dpsize_lib.config.base import (
    Allowance,
    Count,
    Distinct,
    Positive,
    Range,
)
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee, no_guarantee
from dpsize_lib.mechanisms.models.paraphrasing import PARAPHRASE, Paraphraser, check_prompt
from dpsize_lib.mechanisms.models.truncation import Truncation
from dpsize_lib.mechanisms.randomness.noise import generator
from dpsize_lib.mechanisms.settings import GenerativeSettings
from dpsize_lib.neural.batches import Batcher

_FLOOR_TEMPERATURE = 0.3
_SCORED_AT_ONCE = 8
"""Few, since the logits of all their tokens are held together."""


class DPPromptSettings(GenerativeSettings):
    type: Literal["dp_prompt"] = "dp_prompt"
    model: str = "google/flan-t5-base"
    budgets: Distinct[Positive] = Field(default=[23.0, 26.0, 30.0])
    """Epsilon per generated token. With `temperatures` they are only labels, except for 'floor'."""
    temperatures: list[Positive] | None = None
    """One per budget. By default each is derived from its budget, or is 0.3 for 'floor'."""
    sampling: Literal["recentered", "clipped", "normalized", "floor"] = "recentered"
    width: Positive | None = None
    """For 'recentered': logits are clipped to this far below the largest (7 if unset)."""
    clip: Range | None = None
    """For 'clipped' and 'normalized': the logit range ([-95, 8] if unset)."""
    top_k: Count | None = None
    """Sample among the k likeliest tokens only. This voids the guarantee."""
    max_new_tokens: Count = 150
    cap_from_input: bool = False
    """Write no more tokens than the text has. This voids the guarantee."""
    max_input_tokens: Count = 480
    """Longer texts are cut before they enter the prompt."""
    prompt: str = PARAPHRASE

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.sampling == "floor" and (self.width or self.clip or self.top_k):
            raise ValueError("'width', 'clip' and 'top_k' do not apply to floor sampling")
        unused, used = ("clip", "width") if self.sampling == "recentered" else ("width", "clip")
        if getattr(self, unused) is not None:
            raise ValueError(f"'{unused}' does not apply to {self.sampling} sampling, which uses '{used}'")
        if self.temperatures is not None and len(self.temperatures) != len(self.budgets):
            raise ValueError("'temperatures' needs one value for each of 'budgets'")
        check_prompt(self.prompt)
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        if self.sampling == "recentered":
            return -(self.width or 7.0), 0.0
        return self.clip or (-95.0, 8.0)

    def for_budget(self, budget: float | None) -> Self:
        temperatures = None
        if budget and self.temperatures:
            temperatures = [self.temperatures[self.budgets.index(budget)]]
        return super().for_budget(budget).model_copy(update={"temperatures": temperatures})

    allowance = Allowance(10000, 2, 20, 4)
    replays = 0  # the attacks use its likelihood instead

    def create(self, budget: float | None, device: str) -> "DPPrompt":
        return DPPrompt(self, budget, device)


class DPPrompt(Paraphraser):
    def __init__(self, settings: DPPromptSettings, budget: float | None, device: str = "auto") -> None:
        from dpsize_lib.mechanisms.models.generation.bounded import FloorSampler
        from dpsize_lib.mechanisms.models.generation.token_sampler import TicketSampler, TokenSampler

        super().__init__(settings, device, settings.prompt, settings.max_input_tokens)
        self.settings: DPPromptSettings = settings
        self._batcher = Batcher(settings.batch_size, device)
        budget, given = budget if settings.noise else None, settings.temperatures
        temperature = given[settings.budgets.index(budget)] if budget and given else None
        self.sampler: TicketSampler
        if budget and settings.sampling == "floor":
            self.sampler = FloorSampler(budget, temperature or _FLOOR_TEMPERATURE)
        elif temperature:
            self.sampler = TokenSampler(settings.sampling, settings.bounds, temperature, settings.top_k)
        else:
            self.sampler = TokenSampler.at(settings.sampling, settings.bounds, budget, settings.top_k)

    def guarantee(self) -> Guarantee:
        from dpsize_lib.mechanisms.models.generation.token_sampler import TokenSampler

        if not self.settings.noise:
            return NO_NOISE
        sampler, cap = self.sampler, self.settings.max_new_tokens
        parameters = {"temperature": sampler.temperature}
        if isinstance(sampler, TokenSampler):
            parameters["logit_range"] = sampler.width(sampler.sampling, sampler.bounds)
        parameters["max_new_tokens"] = cap
        voids = []
        if k := self.settings.top_k:
            voids.append(f"top_k gives all but {k} tokens probability zero, and the text decides which.")
        if self.settings.cap_from_input:
            voids.append("cap_from_input lets the output's length give away the text's.")
        if voids:
            return replace(no_guarantee(*voids, unit="token"), parameters=parameters)
        return Guarantee(
            notion="pure",
            unit="token",
            epsilon=sampler.epsilon,
            delta=0.0,
            epsilon_per_document=cap * sampler.epsilon,
            parameters=parameters,
            epsilon_per_token=sampler.epsilon,
        )

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        if not texts:
            return []
        model, cap, prompts = self._model, self.settings.max_new_tokens, self._prompt_ids(texts)
        caps = [cap] * len(texts)
        if self.settings.cap_from_input:
            caps = [max(1, len(ids)) for ids in Truncation().token_ids(model.tokenizer, texts, cap)]
        # A generator per text, so that its draws do not depend on how its batch is made up.
        seeds = rng.bit_generator.seed_seq.spawn(len(texts))  # type: ignore[attr-defined]

        def paraphrase(batch: list[int]) -> list[str]:
            rngs = [generator(seeds[row]) for row in batch]
            limits = [caps[row] for row in batch]
            written = model.write(
                *model.start([prompts[row] for row in batch], max(limits)),
                lambda logits, rows: self.sampler.sample(logits, [rngs[row] for row in rows]),
                limits,
            )
            return model.texts(written)

        return self._batcher.map(paraphrase, list(map(len, prompts)))

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Of the tokens that the tokenizer makes of each rewrite. Others could spell it too."""
        import torch

        prompts = self._prompt_ids(texts)
        outputs = [ids[: self.settings.max_new_tokens] for ids in self._model.answer_ids(rewrites)]

        def score(batch: list[int]) -> list[float]:
            written = [outputs[row] for row in batch]
            logits = self._model.forced_logits([prompts[row] for row in batch], written)
            pairs = zip(logits, map(torch.tensor, written), strict=True)
            return [float(self.sampler.log_chances(*pair).sum()) for pair in pairs]

        return np.array(Batcher(_SCORED_AT_ONCE).map(score, list(map(len, outputs))))
