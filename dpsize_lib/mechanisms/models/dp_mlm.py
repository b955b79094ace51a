"""DP-MLM (Meisenbacher et al. 2024): each token in turn is masked, and privately sampled anew."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dpsize_lib.config import parse
from dpsize_lib.config.base import Allowance, Count, Distinct, Positive, Range
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.models.truncation import Truncating, Truncation
from dpsize_lib.mechanisms.randomness.noise import generator
from dpsize_lib.mechanisms.settings import WRAPPER_SETTINGS, GenerativeSettings, options_with_budget
from dpsize_lib.neural.batches import Batcher

if TYPE_CHECKING:
    from dpsize_lib.mechanisms.models.generation.masked_lm import MaskedLM
    from dpsize_lib.mechanisms.models.generation.token_sampler import TokenSampler

_DEFAULT_WIDTH = 10.0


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
    def _check_bounds(self) -> Self:
        if self.width and self.clip:
            raise ValueError("give 'width' or 'clip', not both")
        return self

    allowance = Allowance(8000, 2, 20, 8)
    replays = 0  # the attacks use its likelihood instead

    def create(self, budget: float | None, device: str) -> "DPMLM":
        mechanism = DPMLM(budget, device, **self.model_dump(exclude=WRAPPER_SETTINGS))
        mechanism.settings = self  # with what the user chose for long texts
        return mechanism


def _create_sampler(settings: DPMLMSettings, budget: float | None) -> "TokenSampler":
    """Return the sampler that the settings describe at this budget. With no budget it is greedy."""
    from dpsize_lib.mechanisms.models.generation.token_sampler import TokenSampler

    if settings.clip:
        return TokenSampler.within_budget("clipped", settings.clip, budget)
    width = settings.width or _DEFAULT_WIDTH
    return TokenSampler.within_budget("recentered", (-width, 0.0), budget)


class DPMLM(Truncating):
    """Replaces a text's tokens from left to right. It is created as a user's own class is, from options."""

    def __init__(self, epsilon: float | None, device: str = "auto", **options: Any) -> None:
        self.settings: DPMLMSettings = parse(DPMLMSettings, options_with_budget(epsilon, options))
        self.device = device
        self.truncation = Truncation()
        self.shard_size = 8 * self.settings.batch_size
        self._batcher = Batcher(self.settings.batch_size, device)
        self.sampler = _create_sampler(self.settings, epsilon if self.settings.noise else None)

    @cached_property
    def _model(self) -> "MaskedLM":
        from dpsize_lib.mechanisms.models.generation.masked_lm import MaskedLM

        return MaskedLM(self.settings, self.settings.max_tokens, self.device)

    @property
    def vocabulary_size(self) -> int:
        """Return the number of tokens that can be written."""
        return len(self._model.writable_tokens)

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
        """Return the most tokens of a text that are rewritten."""
        return self.settings.max_tokens

    def _tokenize(self, texts: Sequence[str], truncation: Truncation) -> list[list[int]]:
        """Return the tokens of each text that fit, and count the others in `truncation`."""
        return truncation.tokenize(self._model.tokenizer, texts, self.room(), split_special_tokens=True)

    def _replace_tokens(
        self, originals: Sequence[list[int]], rngs: Sequence[np.random.Generator]
    ) -> list[str]:
        """Rewrite one batch, place by place, each text with its own generator."""
        drafts = [list(original) for original in originals]
        longest = max(len(draft) for draft in drafts)
        for place in range(longest):
            rows = [row for row, draft in enumerate(drafts) if place < len(draft)]
            logits = self._model.logits(
                [originals[row] for row in rows], [drafts[row] for row in rows], place
            )
            columns = self.sampler.sample(logits, [rngs[row] for row in rows])
            tokens = self._model.writable_tokens[columns.cpu()].tolist()
            for row, token in zip(rows, tokens, strict=True):
                drafts[row][place] = token
        return [self._model.tokenizer.decode(draft).strip() for draft in drafts]

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        originals = self._tokenize(texts, self.truncation)
        # Each text has its own generator, so that its draws do not depend on how its batch is made up.
        seeds = rng.bit_generator.seed_seq.spawn(len(texts))  # type: ignore[attr-defined]

        def rewrite_batch(rows: list[int]) -> list[str]:
            rngs = [generator(seeds[row]) for row in rows]
            return self._replace_tokens([originals[row] for row in rows], rngs)

        return self._batcher.map(rewrite_batch, [len(original) for original in originals])

    @cached_property
    def _column_of(self) -> dict[int, int]:
        """Return each writable token's column among the model's logits."""
        return {token: column for column, token in enumerate(self._model.writable_tokens.tolist())}

    def _can_write(self, original: list[int], output: list[int]) -> bool:
        """Tell whether the output is as long as the original, and holds only writable tokens."""
        return len(original) == len(output) and all(token in self._column_of for token in output)

    def _score(self, originals: Sequence[list[int]], outputs: Sequence[list[int]]) -> list[float]:
        """Return, for one batch, the log of the chance that each original is turned into its output."""
        import torch

        log_likelihoods = [0.0] * len(outputs)
        longest = max(len(output) for output in outputs)
        for place in range(longest):
            rows = [row for row, output in enumerate(outputs) if place < len(output)]
            drafts = [outputs[row][:place] + originals[row][place:] for row in rows]
            logits = self._model.logits([originals[row] for row in rows], drafts, place)
            columns = torch.tensor([self._column_of[outputs[row][place]] for row in rows])
            log_chances = self.sampler.log_chances(logits, columns).tolist()
            for row, log_chance in zip(rows, log_chances, strict=True):
                log_likelihoods[row] += log_chance
        return log_likelihoods

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Return the log of each rewrite's chance, as the tokenizer spells it. Other tokens could too."""
        originals = self._tokenize(texts, Truncation())
        outputs = self._tokenize(rewrites, Truncation())
        possible_rows = []
        for row, (original, output) in enumerate(zip(originals, outputs, strict=True)):
            if self._can_write(original, output):
                possible_rows.append(row)

        def score_batch(numbers: list[int]) -> list[float]:
            rows = [possible_rows[number] for number in numbers]
            return self._score([originals[row] for row in rows], [outputs[row] for row in rows])

        lengths = [len(outputs[row]) for row in possible_rows]
        log_likelihoods = np.full(len(texts), -np.inf)
        log_likelihoods[possible_rows] = self._batcher.map(score_batch, lengths)
        return log_likelihoods

    def distance(self, first: str, second: str) -> float:
        """Return the number of tokens of two texts that differ, or infinity if their lengths do.

        Every step sees the whole original, so all tokens count, and not only those that differ.
        """
        first_ids, second_ids = self._tokenize([first, second], Truncation())
        if len(first_ids) != len(second_ids):
            return math.inf
        if first_ids == second_ids:
            return 0
        return len(first_ids)

    def audit_pairs(self) -> list[tuple[str, str]]:
        """Return pairs of equally long texts, since no bound holds between others."""
        return [("yes", "no"), ("the war", "the people"), ("we want peace", "they need more")]

    def provenance(self) -> dict[str, Any]:
        return {"model_revision": self._model.revision, **self.truncation.counts()}
