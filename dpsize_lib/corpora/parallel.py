"""Spreading per-record work over cores, in order and without reading far ahead."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from joblib import Parallel, delayed

T = TypeVar("T")
R = TypeVar("R")


def _apply(function: Callable[[T], R], chunk: list[T]) -> list[R]:
    return [function(item) for item in chunk]


def parallel_map(
    function: Callable[[T], R], items: Iterable[T], workers: int, chunk: int = 2000
) -> Iterator[R]:
    """Like `map`. At most eight chunks per worker are in memory at a time."""
    remaining = iter(items)
    chunks = iter(lambda: list(islice(remaining, chunk)), [])
    with Parallel(n_jobs=workers, batch_size=1, pre_dispatch="all") as pool:
        # joblib would run ahead of a slow consumer without limit, hence the waves.
        while wave := list(islice(chunks, 8 * workers)):
            if len(wave) == 1:  # not worth starting workers for
                yield from map(function, wave[0])
                continue
            for results in pool(delayed(_apply)(function, part) for part in wave):
                yield from results
