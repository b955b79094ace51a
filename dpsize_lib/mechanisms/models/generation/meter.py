"""The account of metered decoding: what each token may cost, and what is left. No private text reaches it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import torch

from dpsize_lib.mechanisms.models.generation.bounded import TOTAL, shares, spread, weights_of
from dpsize_lib.mechanisms.models.generation.writer import STOP

_ROUNDED_DOWN = 1 - 2**-50
"""More than the error of turning a fraction into a float and multiplying twice."""
_RANK_OFFSET, _BY_RANK = 10, 0.2


@dataclass(frozen=True)
class Limits:
    """The fewest and the most tickets that each token may hold, out of `TOTAL`, with a row per text."""

    floor: torch.Tensor
    ceiling: torch.Tensor

    @property
    def spent(self) -> torch.Tensor:
        """The rows for which no distribution fits."""
        return self.ceiling.sum(dim=1) < TOTAL

    def tickets(self, logits: torch.Tensor, temperature: float) -> torch.Tensor:
        spare = TOTAL - self.floor.sum(dim=1, keepdim=True)
        return spread(logits, temperature, spare, self.ceiling - self.floor).add_(self.floor)


class Meter:
    def __init__(self, budget: Fraction, public_share: float, rows: int) -> None:
        self.public_share = public_share
        self.left = [budget] * rows
        """For each row, exp(r) for the r that is left of its budget, as an exact fraction."""
        self._by_rank: torch.Tensor | None = None

    def limits(self, public: torch.Tensor, rows: Sequence[int]) -> Limits:
        """From the public logits of these rows."""
        size = public.shape[1]
        if self._by_rank is None:
            # Tokenizers number common tokens first, so Zipf's law bounds the cost of an unexpected one.
            ranks = torch.arange(size, dtype=torch.float64, device=public.device)[None] + _RANK_OFFSET
            self._by_rank = shares(1 / ranks, int(_BY_RANK * self.public_share * TOTAL)) + 1
        floor = shares(weights_of(public, 1.0), int((1 - _BY_RANK) * self.public_share * TOTAL))
        floor += self._by_rank
        ratios = [[float(min(self.left[row], Fraction(TOTAL))) * _ROUNDED_DOWN] for row in rows]
        affordable = floor.double().mul_(torch.tensor(ratios, dtype=torch.float64, device=public.device))
        whole = floor + (TOTAL - floor.sum(dim=1, keepdim=True))
        return Limits(floor, affordable.clamp_(max=TOTAL).long().clamp_(floor, whole))

    def charge(self, limits: Limits, rows: Sequence[int], tokens: torch.Tensor) -> None:
        places = tokens.clamp(min=0)[:, None]
        drawn = [tokens[:, None], limits.floor.gather(1, places), limits.ceiling.gather(1, places)]
        for row, (token, floor, ceiling) in zip(rows, torch.cat(drawn, dim=1).tolist(), strict=True):
            if token != STOP:
                self.left[row] *= Fraction(floor, ceiling)
