"""Rewriting texts as they arrive, so that they need not all be in memory."""

import sys
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from tqdm import tqdm

from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.stages.privatize import rewrite_in_runs


def stream_rewrites(
    mechanism: Mechanism, texts: Iterator[str], text_count: int, seed: np.random.SeedSequence
) -> Iterator[str]:
    """Return the texts' rewrites one by one, and show the progress on the terminal or in the log."""
    rewrites = _rewrite_shards(mechanism, texts, seed)
    if sys.stderr.isatty():
        return iter(tqdm(rewrites, total=text_count, unit=" texts", smoothing=0))
    return Progress(text_count, "texts").track(rewrites)


def _rewrite_shards(
    mechanism: Mechanism, texts: Iterator[str], seed: np.random.SeedSequence
) -> Iterator[str]:
    """Yield the rewrites shard by shard. The noise is that of `privatize`, however the texts arrive."""
    # The loop takes only the first text of each shard. `islice` takes the others from the same iterator.
    for first_text in texts:
        shard = chain([first_text], islice(texts, mechanism.shard_size - 1))
        yield from rewrite_in_runs(mechanism, shard, seed.spawn(1)[0])
