"""One step of metered decoding: find the limits from a public run of the model, pick a token, and pay."""

from collections.abc import Sequence

import torch

from dpsize_lib.mechanisms.models.generation.meter import Meter
from dpsize_lib.mechanisms.models.generation.token_sampler import row_groups
from dpsize_lib.mechanisms.models.generation.writer import STOP, Writer
from dpsize_lib.mechanisms.protocols import Pick


class MeteredChooser:
    """The `Chooser` of one batch. It runs the model on the public prompts, and feeds it the chosen tokens.

    The public rows all stay to the end, in one order, so that no text shapes even their rounding.
    """

    def __init__(
        self,
        writer: Writer,
        public_prompts: Sequence[Sequence[int]],
        steps: int,
        meter: Meter,
        pick: Pick,
        first_number: int,
    ) -> None:
        """`pick` knows the batch's first row as `first_number`, and the others by the numbers that follow."""
        self._writer = writer
        self._meter = meter
        self._pick = pick
        self._first_number = first_number
        self._public_decoder, self._first_public_logits = writer.start(public_prompts, steps)
        self._last_tokens: torch.Tensor | None = None
        """These were chosen in the step before. A row that has ended holds token 0."""

    def _next_public_logits(self) -> torch.Tensor:
        """Return every row's logits after the public prompt and the tokens that were chosen so far."""
        if self._last_tokens is None:
            logits = self._first_public_logits
        else:
            logits = self._public_decoder.step(self._last_tokens)
        self._writer.require_finite(logits)
        return logits

    def _pick_and_charge(
        self, logits: torch.Tensor, public_logits: torch.Tensor, rows: list[int]
    ) -> torch.Tensor:
        """Return a token for each of these rows, paid from its budget, or `STOP` where that is spent."""
        limits = self._meter.limits(public_logits, rows)
        numbers = [self._first_number + row for row in rows]
        tokens = self._pick(logits, limits, numbers).masked_fill(limits.spent, STOP)
        self._meter.charge(limits, rows, tokens)
        return tokens

    def __call__(self, logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
        public_logits = self._next_public_logits()
        tokens_by_group = []
        for group in row_groups(logits):
            group_rows = rows[group]
            tokens_by_group.append(
                self._pick_and_charge(logits[group], public_logits[group_rows], group_rows)
            )
        tokens = torch.cat(tokens_by_group)
        self._last_tokens = tokens.new_zeros(len(public_logits))
        self._last_tokens[rows] = tokens.clamp(min=0)
        return tokens
