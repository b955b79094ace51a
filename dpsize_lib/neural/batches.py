"""Batches of similar length that shrink when the device runs out of memory."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from dpsize_lib.errors import DpsizeError

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Batcher:
    """Runs a function over rows in batches, and remembers a batch size that fits the device."""

    def __init__(self, size: int, device: str | None = None) -> None:
        """With a `device`, a size above 1 grows with the card. The work must not depend on the batches."""
        self.size = size
        self._device_to_fit = device if size > 1 else None

    def _grow_with_card(self) -> None:
        """Multiply the size by what the card can take. Only the first call does anything."""
        if not self._device_to_fit:
            return
        from dpsize_lib.neural.devices import batch_factor, resolve_device

        self.size *= batch_factor(resolve_device(self._device_to_fit))
        self._device_to_fit = None

    def map(self, work: Callable[[list[int]], Sequence[T]], lengths: Sequence[int]) -> list[T]:
        """Return one result per row, in the rows' order.

        `work` gets the numbers of a batch's rows, the shortest rows first. It may be called again for rows
        on which it ran out of memory.
        """
        import torch  # here, since planning imports the mechanisms that use this

        self._grow_with_card()
        shortest_first = sorted(range(len(lengths)), key=lambda row: lengths[row])
        results: dict[int, T] = {}
        while len(results) < len(lengths):
            rows = shortest_first[len(results) : len(results) + self.size]
            try:
                results.update(zip(rows, work(rows), strict=True))
                continue
            except torch.OutOfMemoryError:
                if len(rows) == 1:
                    raise DpsizeError(
                        "The device ran out of memory on a single text. Use a smaller model or token limit."
                    ) from None
            # This stands outside the handler, whose traceback keeps the failed batch's tensors alive.
            torch.cuda.empty_cache()
            self.size = len(rows) // 2
            logger.warning(f"The device ran out of memory; going on with batches of {self.size}.")
        return [results[row] for row in range(len(lengths))]
