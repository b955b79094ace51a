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


class TicketSampler(ABC):
    temperature: float

    @property
    @abstractmethod
    def epsilon(self) -> float: ...

    @abstractmethod
    def tickets(self, logits: torch.Tensor) -> torch.Tensor:
        """Integer weights, exactly proportional to the probabilities with which tokens are drawn."""

    def log_chances(self, logits: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """Of drawing each row's token."""
        tickets = self.tickets(logits)
        chosen = tickets.gather(1, tokens.to(logits.device)[:, None])[:, 0]
        return chosen.double().log() - tickets.sum(dim=1).double().log()

    def sample(self, logits: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
        """One token per row, each drawn with that row's own generator."""
        return torch.cat([draw(self.tickets(logits[rows]), rngs[rows]) for rows in row_groups(logits)])


@dataclass(frozen=True)
class TokenSampler(TicketSampler):
    sampling: str
    bounds: tuple[float, float]
    temperature: float
    top_k: int | None = None

    @classmethod
    def at(
        cls, sampling: str, bounds: tuple[float, float], budget: float | None, top_k: int | None = None
    ) -> "TokenSampler":
        """At the lowest temperature that keeps to the budget; greedy if there is none."""
        if budget is None:
            return cls(sampling, bounds, 1.0, top_k=1)
        width = cls.width(sampling, bounds)
        temperature = 2 * width / budget
        while 2 * width / temperature > budget:  # rounding must not push the loss above the budget
            temperature = math.nextafter(temperature, math.inf)
        return cls(sampling, bounds, temperature, top_k)

    @staticmethod
    def width(sampling: str, bounds: tuple[float, float]) -> float:
        """The range R of the scores that enter the softmax."""
        return 1.0 if sampling == "normalized" else bounds[1] - bounds[0]

    @property
    def epsilon(self) -> float:
        return math.inf if self.top_k else 2 * self.width(self.sampling, self.bounds) / self.temperature

    def tickets(self, logits: torch.Tensor, vocabulary: int | None = None) -> torch.Tensor:
        """With `vocabulary`, the logits are only some of that many, the largest among them."""
        low, high = self.bounds
        width = self.width(self.sampling, self.bounds)
        scores = logits.to(torch.float64, copy=True)
        if self.sampling == "recentered":
            scores -= scores.amax(dim=1, keepdim=True)
        scores.clamp_(low, high)
        scores -= scores.amax(dim=1, keepdim=True)
        scores *= width / (high - low) / self.temperature

        # As many tickets as float64 counts exactly and as int64 can add up over the vocabulary.
        ceiling = 2 ** min(52, 62 - (vocabulary or logits.shape[1]).bit_length())
        floor = min(ceiling, math.floor(ceiling * math.exp(-width / self.temperature)) + 2)
        tickets = scores.exp_().mul_(ceiling).clamp_(floor, ceiling).to(torch.int64)
        if self.top_k:
            likeliest = logits.topk(min(self.top_k, logits.shape[1]), dim=1).indices
            tickets = torch.zeros_like(tickets).scatter_(1, likeliest, tickets.gather(1, likeliest))
        return tickets

    def sample(self, logits: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
        if self.sampling == "recentered" and not self.top_k and logits.device.type == "cpu":
            return self._sample_sparsely(logits.float(), rngs)
        return super().sample(logits, rngs)

    def _sample_sparsely(self, logits: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
        """The same token for the same draw. Nearly all logits are clipped, and hold equally many tickets."""
        count, size = logits.shape
        bound = logits.amax(dim=1, keepdim=True).double() + self.bounds[0]
        below = torch.nextafter(bound.float(), torch.tensor(-math.inf))
        rows, tokens = map(torch.from_numpy, np.divmod(np.flatnonzero(logits.numpy() >= below.numpy()), size))
        # Each row's unclipped tokens, then at least one column that stands for all the clipped ones.
        found = torch.bincount(rows, minlength=count)
        columns = torch.arange(len(rows)) - (found.cumsum(0) - found)[rows]
        values = torch.full((count, int(found.max()) + 1), -math.inf)
        places = torch.full(values.shape, size - 1)
        values[rows, columns], places[rows, columns] = logits[rows, tokens], tokens

        tickets = self.tickets(values, size)
        base = tickets[:, -1:]
        extra = (tickets - base).cumsum_(dim=1)
        ends = extra + base * (places + 1)
        drawn = _draws(ends[:, -1], rngs)
        first = torch.searchsorted(ends, drawn, right=True)
        passed = (extra - tickets + base).gather(1, first)
        return torch.minimum((drawn - passed) // base, places.gather(1, first))[:, 0]


def _draws(totals: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
    drawn = [[uniform_below(total, rng)] for rng, total in zip(rngs, totals.tolist(), strict=True)]
    return torch.tensor(drawn).to(totals.device, non_blocking=True)


def draw(tickets: torch.Tensor, rngs: Sequence[np.random.Generator]) -> torch.Tensor:
    cumulative = tickets.cumsum(dim=1)
    return torch.searchsorted(cumulative, _draws(cumulative[:, -1], rngs), right=True)[:, 0]


def row_groups(logits: torch.Tensor) -> list[slice]:
    """The rows to work on together."""
    small = logits.device.type == "cpu" and logits.shape[1] > 1000
    size = _CPU_ROWS if small else len(logits)
    return [slice(start, start + size) for start in range(0, len(logits), size)]
