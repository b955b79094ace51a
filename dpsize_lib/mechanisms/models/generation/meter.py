"""The account of metered decoding: what each token may cost, and what is left. No private text reaches it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import torch

from dpsize_lib.mechanisms.models.generation.bounded import TOTAL_TICKETS, share_out, softmax_weights, spread
from dpsize_lib.mechanisms.models.generation.writer import STOP

_ROUNDED_DOWN = 1 - 2**-50
"""This takes off more than the error of turning a fraction into a float and multiplying twice."""
_ZIPF_SHARE = 0.2
"""This part of the floor follows Zipf's law, and the rest follows the public logits."""
_RANK_OFFSET = 10


@dataclass(frozen=True)
class TicketLimits:
    """The fewest and the most tickets that each token may hold, of `TOTAL_TICKETS`, with a row per text."""

    floor: torch.Tensor
    ceiling: torch.Tensor

    @property
    def spent(self) -> torch.Tensor:
        """Tell for each row whether so little of its budget is left that no distribution fits."""
        return self.ceiling.sum(dim=1) < TOTAL_TICKETS

    def tickets(self, logits: torch.Tensor, temperature: float) -> torch.Tensor:
        """Return each token's tickets: its floor, and as much of its share of the rest as fits."""
        spare = TOTAL_TICKETS - self.floor.sum(dim=1, keepdim=True)
        room = self.ceiling - self.floor
        return spread(logits, temperature, spare, room).add_(self.floor)


class Meter:
    """Keeps the budget of each row of a batch. A token costs the log of its ceiling over its floor."""

    def __init__(self, budget: Fraction, public_share: float, rows: int) -> None:
        """`budget` is exp(epsilon), and `public_share` is the share of all tickets that the floors hold."""
        self.public_share = public_share
        self.left = [budget] * rows
        """For each row, this is exp(r) for the r that is left of its budget, as an exact fraction."""
        self._zipf_floor: torch.Tensor | None = None

    def _floor(self, public_logits: torch.Tensor) -> torch.Tensor:
        """Return the tickets that each token holds whatever the text says."""
        if self._zipf_floor is None:
            # Tokenizers number common tokens first, so Zipf's law bounds the cost of an unexpected one.
            ids = torch.arange(public_logits.shape[1], dtype=torch.float64, device=public_logits.device)
            ranks = ids[None] + _RANK_OFFSET
            zipf_tickets = int(_ZIPF_SHARE * self.public_share * TOTAL_TICKETS)
            self._zipf_floor = share_out(1 / ranks, zipf_tickets) + 1
        model_tickets = int((1 - _ZIPF_SHARE) * self.public_share * TOTAL_TICKETS)
        floor = share_out(softmax_weights(public_logits, 1.0), model_tickets)
        floor += self._zipf_floor
        return floor

    def _ceiling(self, floor: torch.Tensor, rows: Sequence[int]) -> torch.Tensor:
        """Return the most tickets that each row can pay for, and that the other tokens' floors leave."""
        ratios = []
        for row in rows:
            ratio = min(self.left[row], Fraction(TOTAL_TICKETS))
            ratios.append([float(ratio) * _ROUNDED_DOWN])
        affordable = floor.double().mul_(torch.tensor(ratios, dtype=torch.float64, device=floor.device))
        spare = TOTAL_TICKETS - floor.sum(dim=1, keepdim=True)
        return affordable.clamp_(max=TOTAL_TICKETS).long().clamp_(floor, floor + spare)

    def limits(self, public_logits: torch.Tensor, rows: Sequence[int]) -> TicketLimits:
        """Return the limits for the next token of these rows, from their public logits."""
        floor = self._floor(public_logits)
        return TicketLimits(floor, self._ceiling(floor, rows))

    def charge(self, limits: TicketLimits, rows: Sequence[int], tokens: torch.Tensor) -> None:
        """Take the cost of each row's token from its budget. Stopping costs nothing."""
        columns = tokens.clamp(min=0)[:, None]
        floors = limits.floor.gather(1, columns)
        ceilings = limits.ceiling.gather(1, columns)
        # One transfer from the device brings all three.
        purchases = torch.cat([tokens[:, None], floors, ceilings], dim=1).tolist()
        for row, (token, floor, ceiling) in zip(rows, purchases, strict=True):
            if token != STOP:
                self.left[row] *= Fraction(floor, ceiling)
