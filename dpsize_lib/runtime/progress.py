"""Progress as whole lines, which stay readable when jobs share a terminal or a log."""

import json
import logging
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO, TypeVar

from tqdm import tqdm

logger = logging.getLogger(__name__)
INTERVAL_SECONDS = 20
_FORECAST_PREFIX = "forecast: "
T = TypeVar("T")


class Progress:
    """Counts finished items, and logs the count after each interval. Shorter work logs nothing."""

    def __init__(self, total: int | None, unit: str) -> None:
        self.total = total
        self.unit = unit
        self.done = 0
        self._started = time.monotonic()
        self._reported = self._started

    def advance(self, count: int = 1) -> None:
        """Count this many more items as finished."""
        self.done += count
        now = time.monotonic()
        if self.done and now - self._reported >= INTERVAL_SECONDS:
            self._reported = now
            self._report(elapsed=now - self._started)

    def track(self, items: Iterable[T]) -> Iterator[T]:
        """Yield the items, and count each as it is handed out."""
        for item in items:
            self.advance()
            yield item

    def _report(self, elapsed: float) -> None:
        if self.total is None:
            logger.info(f"{self.done:,} {self.unit}")
            return
        seconds_left = elapsed * (self.total - self.done) / self.done
        logger.info(
            f"{self.done:,} of {self.total:,} {self.unit}, {tqdm.format_interval(seconds_left)} left",
            extra={"forecast": json.dumps({"seconds_left": round(seconds_left)})},
        )


def forecast_handler(log: TextIO) -> logging.Handler:
    """Return a handler that records each forecast in a job's log as JSON, like its settings and its usage."""
    handler = logging.StreamHandler(log)
    handler.addFilter(lambda record: hasattr(record, "forecast"))
    handler.setFormatter(logging.Formatter(f"{_FORECAST_PREFIX}%(forecast)s"))
    return handler


def read_seconds_left(log: Path) -> float | None:
    """Return the last forecast that `forecast_handler` recorded in a job's log, if there is one."""
    try:
        lines = log.read_text(errors="replace").splitlines()
    except OSError:  # the job has not opened its log yet
        return None
    for line in reversed(lines):
        if line.startswith(_FORECAST_PREFIX):
            try:
                return json.loads(line.removeprefix(_FORECAST_PREFIX))["seconds_left"]
            except ValueError:  # the job is still writing this line
                continue
    return None
