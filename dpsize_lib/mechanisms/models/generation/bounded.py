"""Sampling as the paraphraser would, but within a floor and a ceiling for each token's tickets.

The tickets of a row add up to the same total for every text, so a token's probability changes by no more than
the ratio of its ceiling to its floor.
"""

import math
from dataclasses import dataclass

import torch

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.generation.token_sampler import TicketSampler
from dpsize_lib.mechanisms.randomness.lottery import raised
from dpsize_lib.neural.kernels import likeliest

TOTAL = 2**44
"""float64 counts this many exactly, and int64 can add it up over a vocabulary of half a million."""
_RUNNERS_UP = 64
_BELOW_ONE = 1 - 2**-24
"""Keeps rounded probabilities from adding up to more than 1."""


def shares(weights: torch.Tensor, tickets: torch.Tensor | int) -> torch.Tensor:
    """In proportion to each row's float64 weights, which are used up, and rounded down."""
    return weights.mul_(_BELOW_ONE * tickets / weights.sum(dim=1, keepdim=True)).long()


def weights_of(logits: torch.Tensor, temperature: float) -> torch.Tensor:
    if logits.shape[1] * TOTAL >= 2**63:
        raise DpsizeError(f"A vocabulary of {logits.shape[1]:,} tokens is too large to be sampled exactly.")
    logits, temperature = logits.float(), min(max(temperature, 1e-6), 1e6)  # or float32 would give NaN
    # Clamped where a weight earns no ticket, since arithmetic on denormal numbers is slow.
    return ((logits - logits.amax(dim=1, keepdim=True)) / temperature).clamp_(min=-60).exp_().double()


def _filled(free: torch.Tensor, tickets: torch.Tensor) -> torch.Tensor:
    """From left to right, until the tickets run out."""
    return torch.minimum((tickets + free - free.cumsum(dim=1)).clamp_(min=0), free)


def spread(logits: torch.Tensor, temperature: float, spare: torch.Tensor, room: torch.Tensor) -> torch.Tensor:
    """Exactly `spare` tickets per row, by the softmax, with no token above its `room`.

    What rounding or a lack of room leaves over goes to the likeliest tokens, and then to any with room.
    """
    given = torch.minimum(shares(weights_of(logits, temperature), spare.double()), room)
    rest, free = spare - given.sum(dim=1, keepdim=True), room - given
    best = likeliest(logits)[:, None]
    if (free.gather(1, best) >= rest).all():
        return given.scatter_add_(1, best, rest)
    order = logits.topk(min(_RUNNERS_UP, logits.shape[1]), dim=1).indices
    first = _filled(free.gather(1, order), rest)
    given.scatter_add_(1, order, first)
    return given.add_(_filled(room - given, rest - first.sum(dim=1, keepdim=True)))


@dataclass(frozen=True)
class FloorSampler(TicketSampler):
    """The model's distribution, mixed with a uniform one (Majmudar et al.)."""

    budget: float
    temperature: float

    @property
    def epsilon(self) -> float:
        return self.budget

    def tickets(self, logits: torch.Tensor) -> torch.Tensor:
        floor = max(1, math.floor(TOTAL / (logits.shape[1] + math.expm1(min(self.budget, 100)))))
        spare = torch.tensor([[raised(floor, self.budget, 2**52) - floor]], device=logits.device)
        return spread(logits, self.temperature, spare, spare).add_(floor)
