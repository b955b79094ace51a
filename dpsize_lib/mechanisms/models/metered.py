"""Metered decoding, dpsize's own design: a model paraphrases, and pays for each token out of one budget."""

import math
from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dpsize_lib.config.base import Allowance, Count, Distinct, Positive
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import NO_NOISE, OWN_DESIGN, Guarantee
from dpsize_lib.mechanisms.models.paraphrasing import PARAPHRASE, Paraphraser, check_prompt
from dpsize_lib.mechanisms.protocols import Pick
from dpsize_lib.mechanisms.randomness.lottery import exp_below, share_of
from dpsize_lib.mechanisms.settings import GenerativeSettings

if TYPE_CHECKING:
    import torch

    from dpsize_lib.mechanisms.models.generation.meter import Limits, Meter


class MeteredSettings(GenerativeSettings):
    type: Literal["metered"] = "metered"
    model: str = "google/flan-t5-base"
    budgets: Distinct[Positive] = Field(default=[50.0, 100.0, 200.0])
    """Epsilon per document."""
    prompt: str = PARAPHRASE
    public_prompt: str = "Write a sentence."
    """Tokens that the model expects after this prompt are cheap. It must not come from the corpus."""
    public_share: Annotated[float, Field(gt=0, le=0.9)] | None = None
    """The share of tokens that ignore the text. More makes each token cheaper. Unset, it is 5 / epsilon."""
    temperature: Positive = 0.3
    """Of the paraphraser. It has no bearing on the guarantee."""
    max_new_tokens: Count = 150
    max_input_tokens: Count = 480
    """Longer texts are cut before they enter the prompt."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_prompt(self.prompt)
        if "{text}" in self.public_prompt:
            raise ValueError("'public_prompt' never gets the text, so it must not hold {text}")
        return self

    allowance = Allowance(10000, 2, 20, 6)
    replays = 0  # the attacks use its likelihood instead

    def create(self, budget: float | None, device: str) -> "Metered":
        return Metered(self, budget, device)

    def caution(self) -> str | None:
        few = self.noise and min(self.budgets) < 20
        return "A word costs about 8, so these rewrites hold a word or two at most." if few else None


class Metered(Paraphraser):
    def __init__(self, settings: MeteredSettings, budget: float | None, device: str = "auto") -> None:
        self.settings: MeteredSettings = settings
        super().__init__(settings, device, settings.prompt, settings.max_input_tokens)
        self.temperature = settings.temperature
        self._allow(budget if budget and settings.noise else math.inf)

    def _allow(self, epsilon: float) -> None:
        self.epsilon = epsilon
        self.public_share = self.settings.public_share or min(0.3, max(5 / epsilon, 1e-6))

    def shared_among(self, count: int) -> "Metered":
        part = copy(self)
        part._model = self._model
        part._allow(share_of(self.epsilon, count))
        return part

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        return Guarantee(
            "pure",
            "document",
            self.epsilon,
            caveats=(OWN_DESIGN,),
            parameters={"public_share": self.public_share},
        )

    def _meter(self, rows: int) -> "Meter":
        from dpsize_lib.mechanisms.models.generation.bounded import TOTAL
        from dpsize_lib.mechanisms.models.generation.meter import Meter

        most = (self.settings.max_new_tokens + 1) * math.log(TOTAL)  # more than any output can cost
        return Meter(exp_below(min(self.epsilon, most)), self.public_share, rows)

    def _public_prompts(self, texts: Sequence[str]) -> list[list[int]]:
        return self._model.prompt_ids([self.settings.public_prompt]) * len(texts)

    def _write_batch(self, texts: Sequence[str], first: int, pick: Pick) -> list[list[int]]:
        import torch

        from dpsize_lib.mechanisms.models.generation.token_sampler import row_groups
        from dpsize_lib.mechanisms.models.generation.writer import STOP

        model, cap, meter = self._model, self.settings.max_new_tokens, self._meter(len(texts))
        # The public rows all stay to the end, in one order, so that no text shapes even their rounding.
        decoder, public = model.start(self._public_prompts(texts), cap)
        last: torch.Tensor | None = None

        def choose(logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
            nonlocal public, last
            public = public if last is None else decoder.step(last)
            model.require_finite(public)
            last, chosen = logits.new_zeros(len(texts), dtype=torch.long), []
            for group in row_groups(logits):
                limits = meter.limits(public[rows[group]], rows[group])
                tokens = pick(logits[group], limits, [first + row for row in rows[group]])
                chosen.append(tokens.masked_fill(limits.spent, STOP))
                meter.charge(limits, rows[group], chosen[-1])
            last[rows] = torch.cat(chosen).clamp(min=0)
            return torch.cat(chosen)

        return model.write(*model.start(self._prompt_ids(texts), cap), choose, [cap] * len(texts))

    def write_metered(self, texts: Sequence[str], pick: Pick) -> list[list[int]]:
        """The tokens that `pick` names, until the budget is spent. Batches follow the texts' order alone."""
        import torch

        size = self.settings.batch_size
        try:
            batches = (
                self._write_batch(texts[at : at + size], at, pick) for at in range(0, len(texts), size)
            )
            return [tokens for batch in batches for tokens in batch]
        except torch.OutOfMemoryError:
            raise DpsizeError("The device ran out of memory. Lower the mechanism's 'batch_size'.") from None

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        from dpsize_lib.mechanisms.models.generation.token_sampler import draw

        rngs = rng.spawn(len(texts))

        def pick(logits: "torch.Tensor", limits: "Limits", rows: list[int]) -> "torch.Tensor":
            if not self.settings.noise:
                return logits.argmax(dim=1)
            return draw(limits.tickets(logits, self.temperature), [rngs[row] for row in rows])

        return self._model.texts(self.write_metered(texts, pick))

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Of the tokens that the tokenizer makes of each rewrite, as far as the budget reaches."""
        import torch

        answers, logs = list(map(iter, self._model.answer_ids(rewrites))), np.zeros(len(texts))

        def pick(logits: torch.Tensor, limits: "Limits", rows: list[int]) -> torch.Tensor:
            tokens = torch.tensor([next(answers[row]) for row in rows], device=logits.device)
            tickets = limits.tickets(logits, self.temperature)
            chances = tickets.gather(1, tokens[:, None])[:, 0].double() / tickets.sum(dim=1)
            if not self.settings.noise:
                chances = (tokens == logits.argmax(dim=1)).double()
            logs[rows] += chances.masked_fill(limits.spent, 1.0).log().cpu().numpy()
            return tokens

        self.write_metered(texts, pick)
        return logs
