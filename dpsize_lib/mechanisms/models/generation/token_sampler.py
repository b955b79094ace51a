"""The private choice of one token: bound the logits, then sample from integer weights.

A softmax in floating point rounds rare tokens to probability zero, and then no epsilon holds. Here each
token gets a whole number of tickets between a floor and a ceiling, and one ticket is drawn uniformly. The
ratio of ceiling to floor is at most exp(epsilon / 2), whatever the arithmetic before it did.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from dpsize_lib.mechanisms.randomness.lottery import uniform_below

_CPU_ROWS = 4
"""So few rows of weights stay in the cache."""
_SMALL_VOCABULARY = 1000
"""With no more tokens than this, all rows of a batch are taken at once on a CPU too."""


class TicketSampler(ABC):
    """Draws each token with a probability that is exactly proportional to its number of tickets."""

    temperature: float

    @property
    @abstractmethod
    def epsilon(self) -> float:
        """Return the most that one token can cost, whatever the logits are."""

    @abstractmethod
    def tickets(self, logits: torch.Tensor) -> torch.Tensor:
        """Return integer weights, exactly proportional to the probabilities with which tokens are drawn."""

    def log_chances(self, logits: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """Return, for each row, the log of the chance of drawing that row's token."""
        tickets = self.tickets(logits)
        token_tickets = tickets.gather(1, tokens.to(logits.device)[:, None])[:, 0]
        return token_tickets.double().log() - tickets.sum(dim=1).double().log()

    def sample(self, logits: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
        """Return one token per row, each drawn with that row's own generator."""
        tokens = []
        for rows in row_groups(logits):
            tokens.append(draw_tokens(self.tickets(logits[rows]), rngs[rows]))
        return torch.cat(tokens)


@dataclass(frozen=True)
class TokenSampler(TicketSampler):
    """The exponential mechanism on logits that are clipped to `bounds`.

    With `sampling` 'clipped' the bounds apply to the logits as they are, and with 'recentered' to their
    distance from the largest. 'normalized' clips as 'clipped' does, and scales the range to a width of 1.
    """

    sampling: str
    bounds: tuple[float, float]
    temperature: float
    top_k: int | None = None

    @classmethod
    def within_budget(
        cls, sampling: str, bounds: tuple[float, float], budget: float | None, top_k: int | None = None
    ) -> "TokenSampler":
        """Return the sampler of the lowest temperature that keeps to the budget, or for None a greedy one."""
        if budget is None:
            return cls(sampling, bounds, 1.0, top_k=1)
        width = _score_width(sampling, bounds)
        temperature = 2 * width / budget
        while 2 * width / temperature > budget:  # rounding must not push the loss above the budget
            temperature = math.nextafter(temperature, math.inf)
        return cls(sampling, bounds, temperature, top_k)

    @property
    def width(self) -> float:
        """Return the range of the scores that enter the softmax."""
        return _score_width(self.sampling, self.bounds)

    @property
    def epsilon(self) -> float:
        if self.top_k:
            return math.inf
        return 2 * self.width / self.temperature

    def _scores(self, logits: torch.Tensor) -> torch.Tensor:
        """Return the clipped logits over the temperature, in float64, with each row's largest at zero."""
        low, high = self.bounds
        scores = logits.to(torch.float64, copy=True)
        if self.sampling == "recentered":
            scores -= scores.amax(dim=1, keepdim=True)
        scores.clamp_(low, high)
        scores -= scores.amax(dim=1, keepdim=True)
        scores *= self.width / (high - low) / self.temperature
        return scores

    def tickets(self, logits: torch.Tensor, vocabulary_size: int | None = None) -> torch.Tensor:
        """Return each token's tickets.

        With `vocabulary_size`, the logits are those of only a part of so many tokens, the largest among them.
        """
        vocabulary_size = vocabulary_size or logits.shape[1]
        # As many tickets as float64 counts exactly and as int64 can add up over the vocabulary.
        ceiling = 2 ** min(52, 62 - vocabulary_size.bit_length())
        floor = min(ceiling, math.floor(ceiling * math.exp(-self.width / self.temperature)) + 2)
        tickets = self._scores(logits).exp_().mul_(ceiling).clamp_(floor, ceiling).to(torch.int64)
        if self.top_k:
            top_tokens = logits.topk(min(self.top_k, logits.shape[1]), dim=1).indices
            tickets = torch.zeros_like(tickets).scatter_(1, top_tokens, tickets.gather(1, top_tokens))
        return tickets

    def sample(self, logits: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
        if self.sampling == "recentered" and not self.top_k and logits.device.type == "cpu":
            return self._sample_sparsely(logits.float(), rngs)
        return super().sample(logits, rngs)

    def _unclipped(self, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the logits that escape the clip, and their tokens, each moved to the left of its row.

        Every row ends in at least one column that stands for all its clipped tokens. Such a column has the
        logit -inf and the vocabulary's last token.
        """
        row_count, vocabulary_size = logits.shape
        bound = logits.amax(dim=1, keepdim=True).double() + self.bounds[0]
        below_bound = torch.nextafter(bound.float(), torch.tensor(-math.inf))
        flat_places = np.flatnonzero(logits.numpy() >= below_bound.numpy())
        rows = torch.from_numpy(flat_places // vocabulary_size)
        tokens = torch.from_numpy(flat_places % vocabulary_size)

        counts = torch.bincount(rows, minlength=row_count)
        row_starts = counts.cumsum(0) - counts
        columns = torch.arange(len(rows)) - row_starts[rows]
        shape = (row_count, int(counts.max()) + 1)
        kept_logits = torch.full(shape, -math.inf)
        kept_logits[rows, columns] = logits[rows, tokens]
        kept_tokens = torch.full(shape, vocabulary_size - 1)
        kept_tokens[rows, columns] = tokens
        return kept_logits, kept_tokens

    def _sample_sparsely(self, logits: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
        """Return the same tokens as `TicketSampler.sample` for the same draws, with less work.

        Nearly all logits are clipped and hold equally many tickets, so only the others are looked at.
        """
        kept_logits, kept_tokens = self._unclipped(logits)
        tickets = self.tickets(kept_logits, logits.shape[1])
        # Every token holds the base, and the kept ones hold a surplus on top of it.
        base = tickets[:, -1:]
        surplus = tickets - base
        surplus_so_far = surplus.cumsum(dim=1)
        ticket_ends = surplus_so_far + base * (kept_tokens + 1)
        drawn = _draw_tickets(ticket_ends[:, -1], rngs)

        # A ticket belongs to the first kept token that ends after it, or to a clipped one before that.
        column = torch.searchsorted(ticket_ends, drawn, right=True)
        surplus_before = (surplus_so_far - surplus).gather(1, column)
        token_if_clipped = (drawn - surplus_before) // base
        return torch.minimum(token_if_clipped, kept_tokens.gather(1, column))[:, 0]


def _score_width(sampling: str, bounds: tuple[float, float]) -> float:
    """Return the range of the scores that enter the softmax."""
    if sampling == "normalized":
        return 1.0
    low, high = bounds
    return high - low


def _draw_tickets(totals: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
    """Return a column with the number of one uniformly drawn ticket for each row's total."""
    drawn = [[uniform_below(total, rng)] for rng, total in zip(rngs, totals.tolist(), strict=True)]
    return torch.tensor(drawn).to(totals.device, non_blocking=True)


def draw_tokens(tickets: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
    """Draw one ticket per row with that row's generator, and return the tokens that hold them."""
    cumulative = tickets.cumsum(dim=1)
    drawn = _draw_tickets(cumulative[:, -1], rngs)
    return torch.searchsorted(cumulative, drawn, right=True)[:, 0]


def row_groups(logits: torch.Tensor) -> list[slice]:
    """Return the groups of rows to work on together: a few at a time on a CPU, and else all."""
    size = len(logits)
    if logits.device.type == "cpu" and logits.shape[1] > _SMALL_VOCABULARY:
        size = _CPU_ROWS
    return [slice(start, start + size) for start in range(0, len(logits), size)]
