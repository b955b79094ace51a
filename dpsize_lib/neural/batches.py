"""Batches of similar length that shrink when the device runs out of memory."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from dpsize_lib.errors import DpsizeError

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Batcher:
    def __init__(self, size: int, device: str | None = None) -> None:
        """With a `device`, a size above 1 grows with the card. The work must not depend on the batches."""
        self.size, self._device = size, device if size > 1 else None

    def map(self, work: Callable[[list[int]], Sequence[T]], lengths: Sequence[int]) -> list[T]:
        """One result per row, in the rows' order. `work` may be called again for rows on which it failed."""
        import torch  # here, since planning imports the mechanisms that use this

        if self._device:
            from dpsize_lib.neural.devices import batch_factor, resolve_device

            self.size, self._device = self.size * batch_factor(resolve_device(self._device)), None
        waiting = sorted(range(len(lengths)), key=lengths.__getitem__)
        results: dict[int, T] = {}
        while rows := waiting[len(results) : len(results) + self.size]:
            try:
                results.update(zip(rows, work(rows), strict=True))
                continue
            except torch.OutOfMemoryError:
                if len(rows) == 1:
                    raise DpsizeError(
                        "The device ran out of memory on a single text. Use a smaller model or token limit."
                    ) from None
            # Outside the handler, whose traceback keeps the failed batch's tensors alive.
            torch.cuda.empty_cache()
            self.size = len(rows) // 2
            logger.warning(f"The device ran out of memory; going on with batches of {self.size}.")
        return [results[row] for row in range(len(lengths))]
