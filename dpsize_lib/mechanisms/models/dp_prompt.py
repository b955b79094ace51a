"""DP-Prompt (Utpala et al. 2023): a language model paraphrases, and each token is sampled privately."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dpsize_lib.config.base import Allowance, Count, Distinct, Positive, Range
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee, no_guarantee
from dpsize_lib.mechanisms.models.paraphrasing import PARAPHRASE, Paraphraser, check_prompt
from dpsize_lib.mechanisms.models.truncation import Truncation
from dpsize_lib.mechanisms.randomness.noise import generator
from dpsize_lib.mechanisms.settings import GenerativeSettings
from dpsize_lib.neural.batches import Batcher

if TYPE_CHECKING:
    import torch

    from dpsize_lib.mechanisms.models.generation.token_sampler import TicketSampler

_DEFAULT_WIDTH = 7.0
_DEFAULT_CLIP = (-95.0, 8.0)
_FLOOR_TEMPERATURE = 0.3
_SCORED_AT_ONCE = 8
"""Few rewrites are scored at once, since the logits of all their tokens are held together."""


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
    def _check_sampling(self) -> Self:
        if self.sampling == "floor" and (self.width or self.clip or self.top_k):
            raise ValueError("'width', 'clip' and 'top_k' do not apply to floor sampling")
        if self.sampling == "recentered" and self.clip is not None:
            raise ValueError("'clip' does not apply to recentered sampling, which uses 'width'")
        if self.sampling != "recentered" and self.width is not None:
            raise ValueError(f"'width' does not apply to {self.sampling} sampling, which uses 'clip'")
        if self.temperatures is not None and len(self.temperatures) != len(self.budgets):
            raise ValueError("'temperatures' needs one value for each of 'budgets'")
        check_prompt(self.prompt)
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        """Return the range to which logits are clipped. For 'recentered', it is measured from the largest."""
        if self.sampling == "recentered":
            width = self.width or _DEFAULT_WIDTH
            return -width, 0.0
        return self.clip or _DEFAULT_CLIP

    def temperature_for(self, budget: float | None) -> float | None:
        """Return the temperature that the user gave for this budget, or None if they gave none."""
        if budget and self.temperatures:
            return self.temperatures[self.budgets.index(budget)]
        return None

    def for_budget(self, budget: float | None) -> Self:
        temperature = self.temperature_for(budget)
        temperatures = None if temperature is None else [temperature]
        return super().for_budget(budget).model_copy(update={"temperatures": temperatures})

    allowance = Allowance(10000, 2, 20, 4)
    replays = 0  # the attacks use its likelihood instead

    def create(self, budget: float | None, device: str) -> "DPPrompt":
        return DPPrompt(self, budget, device)


def _create_sampler(settings: DPPromptSettings, budget: float | None) -> "TicketSampler":
    """Return the sampler that the settings describe at this budget. With no budget it is greedy."""
    from dpsize_lib.mechanisms.models.generation.bounded import FloorSampler
    from dpsize_lib.mechanisms.models.generation.token_sampler import TokenSampler

    temperature = settings.temperature_for(budget)
    if budget and settings.sampling == "floor":
        return FloorSampler(budget, temperature or _FLOOR_TEMPERATURE)
    if temperature:
        return TokenSampler(settings.sampling, settings.bounds, temperature, settings.top_k)
    return TokenSampler.within_budget(settings.sampling, settings.bounds, budget, settings.top_k)


class DPPrompt(Paraphraser):
    """Paraphrases with a private sampler. Every token costs the same, so the cap bounds a text's loss."""

    settings: DPPromptSettings

    def __init__(self, settings: DPPromptSettings, budget: float | None, device: str = "auto") -> None:
        super().__init__(settings, device)
        self._batcher = Batcher(settings.batch_size, device)
        self.sampler = _create_sampler(settings, budget if settings.noise else None)

    def _guarantee_parameters(self) -> dict[str, float]:
        """Return the numbers from which the loss follows."""
        from dpsize_lib.mechanisms.models.generation.token_sampler import TokenSampler

        parameters = {"temperature": self.sampler.temperature}
        if isinstance(self.sampler, TokenSampler):
            parameters["logit_range"] = self.sampler.width
        parameters["max_new_tokens"] = self.settings.max_new_tokens
        return parameters

    def _reasons_for_no_guarantee(self) -> list[str]:
        """Return a sentence for each setting that voids the guarantee."""
        reasons = []
        top_k = self.settings.top_k
        if top_k:
            reasons.append(
                f"top_k gives all but {top_k} tokens probability zero, and the text decides which."
            )
        if self.settings.cap_from_input:
            reasons.append("cap_from_input lets the output's length give away the text's.")
        return reasons

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        parameters = self._guarantee_parameters()
        reasons = self._reasons_for_no_guarantee()
        if reasons:
            return replace(no_guarantee(*reasons, unit="token"), parameters=parameters)
        return Guarantee(
            notion="pure",
            unit="token",
            epsilon=self.sampler.epsilon,
            delta=0.0,
            epsilon_per_document=self.settings.max_new_tokens * self.sampler.epsilon,
            parameters=parameters,
            epsilon_per_token=self.sampler.epsilon,
        )

    def _caps(self, texts: Sequence[str]) -> list[int]:
        """Return the most tokens that may be written for each text."""
        cap = self.settings.max_new_tokens
        if not self.settings.cap_from_input:
            return [cap] * len(texts)
        text_ids = Truncation().tokenize(self._model.tokenizer, texts, cap)
        return [max(1, len(ids)) for ids in text_ids]

    def _paraphrase(
        self, prompts: Sequence[list[int]], caps: Sequence[int], rngs: Sequence[np.random.Generator]
    ) -> list[str]:
        """Answer one batch of prompts, each up to its cap and with its own generator."""

        def choose(logits: "torch.Tensor", rows: list[int]) -> "torch.Tensor":
            return self.sampler.sample(logits, [rngs[row] for row in rows])

        decoder, first_logits = self._model.start(prompts, max(caps))
        return self._model.to_texts(self._model.write(decoder, first_logits, choose, caps))

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        if not texts:
            return []
        prompts = self._prompt_ids(texts)
        caps = self._caps(texts)
        # Each text has its own generator, so that its draws do not depend on how its batch is made up.
        seeds = rng.bit_generator.seed_seq.spawn(len(texts))  # type: ignore[attr-defined]

        def rewrite_batch(rows: list[int]) -> list[str]:
            return self._paraphrase(
                prompts=[prompts[row] for row in rows],
                caps=[caps[row] for row in rows],
                rngs=[generator(seeds[row]) for row in rows],
            )

        return self._batcher.map(rewrite_batch, [len(prompt) for prompt in prompts])

    def _score(self, prompts: Sequence[list[int]], outputs: Sequence[list[int]]) -> list[float]:
        """Return, for one batch, the log of the chance that each prompt is answered with its output."""
        import torch

        log_likelihoods = []
        for logits, output in zip(self._model.forced_logits(prompts, outputs), outputs, strict=True):
            log_chances = self.sampler.log_chances(logits, torch.tensor(output))
            log_likelihoods.append(float(log_chances.sum()))
        return log_likelihoods

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Return the log of each rewrite's chance, as the tokenizer spells it. Other tokens could too."""
        prompts = self._prompt_ids(texts)
        outputs = [ids[: self.settings.max_new_tokens] for ids in self._model.answer_ids(rewrites)]

        def score_batch(rows: list[int]) -> list[float]:
            return self._score([prompts[row] for row in rows], [outputs[row] for row in rows])

        lengths = [len(output) for output in outputs]
        return np.array(Batcher(_SCORED_AT_ONCE).map(score_batch, lengths))
