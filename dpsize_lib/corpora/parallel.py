"""Spreading per-record work over cores, in order and without reading far ahead."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from joblib import Parallel, delayed

T = TypeVar("T")
R = TypeVar("R")


def _map_chunk(function: Callable[[T], R], chunk: list[T]) -> list[R]:
    return [function(item) for item in chunk]


def _in_lists(items: Iterable[T], length: int) -> Iterator[list[T]]:
    """Yield the items in lists of this length, of which the last may be shorter."""
    remaining = iter(items)
    while next_items := list(islice(remaining, length)):
        yield next_items


def parallel_map(
    function: Callable[[T], R], items: Iterable[T], workers: int, chunk: int = 2000
) -> Iterator[R]:
    """Yield the function's result for each item. At most eight chunks per worker are in memory at a time."""
    chunks = _in_lists(items, chunk)
    with Parallel(n_jobs=workers, batch_size=1, pre_dispatch="all") as pool:
        # joblib would run ahead of a slow consumer without limit, hence the waves.
        for wave in _in_lists(chunks, 8 * workers):
            if len(wave) == 1:  # not worth starting workers for
                yield from map(function, wave[0])
                continue
            tasks = (delayed(_map_chunk)(function, chunk_items) for chunk_items in wave)
            for results in pool(tasks):
                yield from results
