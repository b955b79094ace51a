"""DP-Prompt (Utpala et al. 2023): a language model paraphrases, and each token is sampled privately."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dpsize_lib.config.base import (
    Allowance,
    Count,
    Distinct,
    Positive,
    Range,
    added,
)
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee, no_guarantee
from dpsize_lib.mechanisms.settings import GenerativeSettings
from dpsize_lib.mechanisms.truncation import Truncating, Truncation
from dpsize_lib.neural.batches import Batcher

if TYPE_CHECKING:
    from dpsize_lib.mechanisms.generation.seq2seq import Seq2Seq

_SCORED_AT_ONCE = 8
"""Few, since the logits of all their tokens are held together."""


class DPPromptSettings(GenerativeSettings):
    type: Literal["dp_prompt"] = "dp_prompt"
    model: str = "google/flan-t5-base"
    budgets: Distinct[Positive] = Field(default=[23.0, 26.0, 30.0])
    """Epsilon per generated token; only labels if `temperatures` is given."""
    temperatures: list[Positive] | None = None
    """One temperature per budget. By default each is derived from its budget."""
    sampling: Literal["recentered", "clipped", "normalized"] = "recentered"
    width: Positive | None = None
    """For 'recentered': logits are clipped to this far below the largest (7 if unset)."""
    clip: Range | None = None
    """For 'clipped' and 'normalized': the logit range ([-95, 8] if unset)."""
    top_k: Count | None = None
    """Sample among the k likeliest tokens only. This voids the guarantee."""
    max_new_tokens: Count = 150
    cap_from_input: bool = added(False)
    """Write no more tokens than the text has. This voids the guarantee."""
    max_input_tokens: Count = 480
    """Longer texts are cut before they enter the prompt."""
    prompt: str = "Document : {text}\nParaphrase of the document :"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        unused, used = ("clip", "width") if self.sampling == "recentered" else ("width", "clip")
        if getattr(self, unused) is not None:
            raise ValueError(f"'{unused}' does not apply to {self.sampling} sampling, which uses '{used}'")
        if self.temperatures is not None and len(self.temperatures) != len(self.budgets):
            raise ValueError("'temperatures' needs one value for each of 'budgets'")
        if self.prompt.count("{text}") != 1:
            raise ValueError("'prompt' must hold {text} exactly once")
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


class DPPrompt(Truncating):
    def __init__(self, settings: DPPromptSettings, budget: float | None, device: str = "auto") -> None:
        from dpsize_lib.mechanisms.generation.token_sampler import TokenSampler

        self.settings, self.device = settings, device
        self.shard_size = 4 * settings.batch_size
        self._batcher = Batcher(settings.batch_size)
        self.cut, budget = Truncation(), budget if settings.noise else None
        if budget and settings.temperatures:
            temperature = settings.temperatures[settings.budgets.index(budget)]
            self.sampler = TokenSampler(settings.sampling, settings.bounds, temperature, settings.top_k)
        else:
            self.sampler = TokenSampler.at(settings.sampling, settings.bounds, budget, settings.top_k)

    @cached_property
    def _model(self) -> "Seq2Seq":
        from dpsize_lib.mechanisms.generation.seq2seq import Seq2Seq

        return Seq2Seq(self.settings, self.device)

    @property
    def vocabulary_size(self) -> int:
        return self._model.model.get_output_embeddings().out_features

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        sampler, cap = self.sampler, self.settings.max_new_tokens
        parameters = {
            "temperature": sampler.temperature,
            "logit_range": sampler.width(sampler.sampling, sampler.bounds),
            "max_new_tokens": cap,
        }
        voids = []
        if k := sampler.top_k:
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
        tokenizer, cap = self._model.tokenizer, self.settings.max_new_tokens
        prompts = tokenizer([self._prompt(text) for text in texts])["input_ids"]
        caps = [cap] * len(texts)
        if self.settings.cap_from_input:
            caps = [max(1, len(ids)) for ids in Truncation().token_ids(tokenizer, texts, cap)]
        # A generator per text, so that its draws do not depend on how its batch is made up.
        seeds = rng.bit_generator.seed_seq.spawn(len(texts))  # type: ignore[attr-defined]

        def paraphrase(batch: list[int]) -> list[str]:
            rngs = [np.random.default_rng(seeds[row]) for row in batch]
            return self._model.decode(
                *self._model.encode_prompts([prompts[row] for row in batch]),
                lambda logits, rows: self.sampler.sample(logits, [rngs[row] for row in rows]),
                [caps[row] for row in batch],
            )

        return self._batcher.map(paraphrase, list(map(len, prompts)))

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Of the tokens that the tokenizer makes of each rewrite. Others could spell it too."""
        import torch

        tokenizer, end = self._model.tokenizer, self._model.model.config.eos_token_id
        prompts = tokenizer([self._prompt(text) for text in texts])["input_ids"]
        spelt = tokenizer(list(rewrites), add_special_tokens=False, verbose=False)["input_ids"]
        outputs = [[*ids, end][: self.settings.max_new_tokens] for ids in spelt]

        def score(batch: list[int]) -> list[float]:
            written = [outputs[row] for row in batch]
            logits = self._model.forced_logits([prompts[row] for row in batch], written)
            pairs = zip(logits, map(torch.tensor, written), strict=True)
            return [float(self.sampler.log_chances(*pair).sum()) for pair in pairs]

        return np.array(Batcher(_SCORED_AT_ONCE).map(score, list(map(len, outputs))))

    def _prompt(self, text: str) -> str:
        """Cut the text, not the prompt, whose instruction comes last."""
        limit, tokenizer = self.settings.max_input_tokens, self._model.tokenizer
        read = text[:READ_CHARACTERS]
        encoded = tokenizer(read, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        spans = encoded["offset_mapping"]
        self.cut.add(text, len(spans), limit)
        return self.settings.prompt.replace(
            "{text}", read[: spans[limit - 1][1]] if len(spans) > limit else read
        )

    def provenance(self) -> dict[str, Any]:
        return {
            "model_revision": self._model.revision,
            "decoding": "sampling",
            **self.cut.counts(),
        }
