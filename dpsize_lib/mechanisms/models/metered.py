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
from dpsize_lib.mechanisms.protocols import LimitsTickets, Pick
from dpsize_lib.mechanisms.randomness.lottery import exp_below, share_of
from dpsize_lib.mechanisms.settings import GenerativeSettings

if TYPE_CHECKING:
    import torch

    from dpsize_lib.mechanisms.models.generation.meter import Meter

_FEW_WORDS_EPSILON = 20
"""Below this budget, a rewrite holds a word or two at most."""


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
    def _check_prompts(self) -> Self:
        check_prompt(self.prompt)
        if "{text}" in self.public_prompt:
            raise ValueError("'public_prompt' never gets the text, so it must not hold {text}")
        return self

    allowance = Allowance(10000, 2, 20, 6)
    replays = 0  # the attacks use its likelihood instead

    def create(self, budget: float | None, device: str) -> "Metered":
        return Metered(self, budget, device)

    def caution(self) -> str | None:
        if self.noise and min(self.budgets) < _FEW_WORDS_EPSILON:
            return "A word costs about 8, so these rewrites hold a word or two at most."
        return None


class Metered(Paraphraser):
    """Runs the model on the text and on a public prompt. The public run sets the price of each token."""

    settings: MeteredSettings

    def __init__(self, settings: MeteredSettings, budget: float | None, device: str = "auto") -> None:
        super().__init__(settings, device)
        self.temperature = settings.temperature
        self._set_budget(budget if budget and settings.noise else math.inf)

    def _set_budget(self, epsilon: float) -> None:
        """Set epsilon, and the public share that follows from it unless the settings give one."""
        self.epsilon = epsilon
        default_share = min(0.3, max(5 / epsilon, 1e-6))
        self.public_share = self.settings.public_share or default_share

    def shared_among(self, count: int) -> "Metered":
        """Return the mechanism for one of `count` pieces, with the same model and a share of the budget."""
        part = copy(self)
        part._model = self._model
        part._set_budget(share_of(self.epsilon, count))
        return part

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        return Guarantee(
            notion="pure",
            unit="document",
            epsilon=self.epsilon,
            caveats=(OWN_DESIGN,),
            parameters={"public_share": self.public_share},
        )

    def _meter(self, rows: int) -> "Meter":
        """Return a meter that gives each of so many rows the whole budget."""
        from dpsize_lib.mechanisms.models.generation.bounded import TOTAL_TICKETS
        from dpsize_lib.mechanisms.models.generation.meter import Meter

        more_than_any_output_costs = (self.settings.max_new_tokens + 1) * math.log(TOTAL_TICKETS)
        epsilon = min(self.epsilon, more_than_any_output_costs)
        return Meter(exp_below(epsilon), self.public_share, rows)

    def _public_prompts(self, texts: Sequence[str]) -> list[list[int]]:
        """Return the public prompt's tokens, once for each text."""
        [ids] = self._model.prompt_ids([self.settings.public_prompt])
        return [ids] * len(texts)

    def _write_batch(self, texts: Sequence[str], first_number: int, pick: Pick) -> list[list[int]]:
        """Write one batch. `pick` knows its texts by numbers that start at `first_number`."""
        from dpsize_lib.mechanisms.models.generation.metered_chooser import MeteredChooser

        cap = self.settings.max_new_tokens
        meter = self._meter(len(texts))
        chooser = MeteredChooser(self._model, self._public_prompts(texts), cap, meter, pick, first_number)
        decoder, logits = self._model.start(self._prompt_ids(texts), cap)
        return self._model.write(decoder, logits, chooser, [cap] * len(texts))

    def write_metered(self, texts: Sequence[str], pick: Pick) -> list[list[int]]:
        """Return for each text the tokens that `pick` names, until the text's budget is spent.

        The batches follow the texts' order alone.
        """
        import torch

        size = self.settings.batch_size
        outputs = []
        try:
            for start in range(0, len(texts), size):
                outputs.extend(self._write_batch(texts[start : start + size], start, pick))
        except torch.OutOfMemoryError:
            raise DpsizeError("The device ran out of memory. Lower the mechanism's 'batch_size'.") from None
        return outputs

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        from dpsize_lib.mechanisms.models.generation.token_sampler import draw_tokens

        rngs = rng.spawn(len(texts))

        def pick(logits: "torch.Tensor", limits: LimitsTickets, rows: list[int]) -> "torch.Tensor":
            if not self.settings.noise:
                return logits.argmax(dim=1)
            tickets = limits.tickets(logits, self.temperature)
            return draw_tokens(tickets, [rngs[row] for row in rows])

        return self._model.to_texts(self.write_metered(texts, pick))

    def _chances(
        self, logits: "torch.Tensor", limits: LimitsTickets, tokens: "torch.Tensor"
    ) -> "torch.Tensor":
        """Return the chance that `rewrite` picks each row's token."""
        if not self.settings.noise:
            return (tokens == logits.argmax(dim=1)).double()
        tickets = limits.tickets(logits, self.temperature)
        return tickets.gather(1, tokens[:, None])[:, 0].double() / tickets.sum(dim=1)

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Return the log of each rewrite's chance, as the tokenizer spells it, up to the budget's end."""
        import torch

        remaining_tokens = [iter(ids) for ids in self._model.answer_ids(rewrites)]
        log_likelihoods = np.zeros(len(texts))

        def pick(logits: torch.Tensor, limits: LimitsTickets, rows: list[int]) -> torch.Tensor:
            tokens = torch.tensor([next(remaining_tokens[row]) for row in rows], device=logits.device)
            # A row whose budget is spent stops for certain, whichever token is named.
            chances = self._chances(logits, limits, tokens).masked_fill(limits.spent, 1.0)
            log_likelihoods[rows] += chances.log().cpu().numpy()
            return tokens

        self.write_metered(texts, pick)
        return log_likelihoods
