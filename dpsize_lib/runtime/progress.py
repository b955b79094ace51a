"""Progress as whole lines, which stay readable when jobs share a terminal or a log."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

logger = logging.getLogger(__name__)
INTERVAL_SECONDS = 20
T = TypeVar("T")


class Progress:
    """Counts finished items. Work that ends within one interval prints nothing."""

    def __init__(self, total: int | None, unit: str) -> None:
        self.total, self.unit, self.done = total, unit, 0
        self.started = self.reported = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self.done += count
        now = time.monotonic()
        if self.done and now - self.reported >= INTERVAL_SECONDS:
            self.reported = now
            if self.total is None:
                logger.info(f"{self.done:,} {self.unit}")
                return
            left = (now - self.started) * (self.total - self.done) / self.done
            logger.info(f"{self.done:,} of {self.total:,} {self.unit}, {tqdm.format_interval(left)} left")

    def track(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.advance()
            yield item
