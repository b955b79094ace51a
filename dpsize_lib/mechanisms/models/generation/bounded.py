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

TOTAL_TICKETS = 2**44
"""float64 counts this many exactly, and int64 can add it up over a vocabulary of half a million."""
_RUNNERS_UP = 64
"""So many of the likeliest tokens are the first to be offered the tickets that are left over."""
_BELOW_ONE = 1 - 2**-24
"""This factor keeps rounded probabilities from adding up to more than 1."""


def share_out(weights: torch.Tensor, tickets: torch.Tensor | int) -> torch.Tensor:
    """Return each token's share of a row's tickets, in proportion to its weight and rounded down.

    The weights are in float64, and are overwritten.
    """
    tickets_per_weight = _BELOW_ONE * tickets / weights.sum(dim=1, keepdim=True)
    return weights.mul_(tickets_per_weight).long()


def softmax_weights(logits: torch.Tensor, temperature: float) -> torch.Tensor:
    """Return float64 weights in proportion to the softmax. Each row's largest is 1."""
    if logits.shape[1] * TOTAL_TICKETS >= 2**63:
        raise DpsizeError(f"A vocabulary of {logits.shape[1]:,} tokens is too large to be sampled exactly.")
    logits = logits.float()
    temperature = min(max(temperature, 1e-6), 1e6)  # beyond these, float32 would give NaN
    scores = (logits - logits.amax(dim=1, keepdim=True)) / temperature
    # The clamp sets in where a weight earns no ticket, since arithmetic on denormal numbers is slow.
    return scores.clamp_(min=-60).exp_().double()


def _fill_from_left(room: torch.Tensor, tickets: torch.Tensor) -> torch.Tensor:
    """Return what each column gets if they fill their room from left to right until the tickets run out."""
    left_for_column = (tickets + room - room.cumsum(dim=1)).clamp_(min=0)
    return torch.minimum(left_for_column, room)


def spread(logits: torch.Tensor, temperature: float, spare: torch.Tensor, room: torch.Tensor) -> torch.Tensor:
    """Hand out exactly `spare` tickets per row, by the softmax, with no token above its `room`.

    What rounding or a lack of room leaves over goes to the likeliest tokens, and then to any with room.
    """
    shares = share_out(softmax_weights(logits, temperature), spare.double())
    tickets = torch.minimum(shares, room)
    left_over = spare - tickets.sum(dim=1, keepdim=True)
    free_room = room - tickets

    best_token = likeliest(logits)[:, None]
    if (free_room.gather(1, best_token) >= left_over).all():
        return tickets.scatter_add_(1, best_token, left_over)

    top_tokens = logits.topk(min(_RUNNERS_UP, logits.shape[1]), dim=1).indices
    for_top_tokens = _fill_from_left(free_room.gather(1, top_tokens), left_over)
    tickets.scatter_add_(1, top_tokens, for_top_tokens)
    left_over = left_over - for_top_tokens.sum(dim=1, keepdim=True)
    return tickets.add_(_fill_from_left(room - tickets, left_over))


@dataclass(frozen=True)
class FloorSampler(TicketSampler):
    """Draws from the model's distribution, mixed with a uniform one (Majmudar et al.)."""

    budget: float
    temperature: float

    @property
    def epsilon(self) -> float:
        return self.budget

    def tickets(self, logits: torch.Tensor) -> torch.Tensor:
        """Give every token the floor, and spread so many more that none can exceed exp(budget) floors."""
        floors_in_total = logits.shape[1] + math.expm1(min(self.budget, 100))
        floor = max(1, math.floor(TOTAL_TICKETS / floors_in_total))
        ceiling = raised(floor, self.budget, 2**52)
        spare = torch.tensor([[ceiling - floor]], device=logits.device)
        return spread(logits, self.temperature, spare, room=spare).add_(floor)
