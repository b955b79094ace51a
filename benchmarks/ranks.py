"""Neighbour ranks in both directions at five sizes of 100,000 rows, beside faiss.

Vectors are random projections of word counts, as wide as MiniLM's: a real encoder would take far longer
than what is measured, and makes no difference to it.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import Result, medians, seconds, spliced

from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.words.diffractor import DiffractorSettings
from dpsize_lib.stages.privatize import privatize

WIDTH, CAP = 384, 10_000
SIZES = (10_000, 25_000, 50_000, 75_000, 100_000)
_FAISS_QUERIES = 2048


def vectors(rows: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.preprocessing import normalize

    texts = spliced(rows)["text"].tolist()
    rewrites = privatize(create_mechanism(DiffractorSettings(), 0.5), texts, np.random.SeedSequence(0))
    counter = HashingVectorizer(n_features=2**15, dtype=np.float32)
    projection = np.random.default_rng(0).standard_normal((2**15, WIDTH), np.float32)
    first, second = (
        normalize(counter.transform(side) @ projection, copy=False) for side in (texts, rewrites)
    )
    return first, second


def _faiss_seconds(originals: np.ndarray, rewrites: np.ndarray) -> float:
    """A flat search costs the same for every query, so a sample of them is timed and scaled up."""
    import faiss

    total, own = 0.0, np.arange(_FAISS_QUERIES)[:, None]
    for number, size in enumerate(SIZES):
        index = faiss.IndexFlatIP(WIDTH)
        index.add(rewrites[:size])

        def search(index: faiss.Index = index) -> None:
            for side in (originals, rewrites):
                (index.search(side[:_FAISS_QUERIES], CAP)[1] == own).argmax(axis=1)

        if number == 0:
            search()
        total += seconds(search) * size / _FAISS_QUERIES
    return total


def measure() -> Iterator[Result]:
    import pandas as pd
    import torch

    from dpsize_lib.neural.kernels import products
    from dpsize_lib.stages.rank import write_ranks

    originals, rewrites = vectors(SIZES[-1])
    sample = pd.DataFrame(dict.fromkeys(["id", "text"], np.arange(SIZES[-1]).astype(str)))
    square = torch.randn(4096, 4096)
    best = 2 * 4096**3 / min(medians(lambda: square @ square.T, lambda: products(square, square), rounds=2))
    with tempfile.TemporaryDirectory() as name:

        def rank() -> None:
            for size in SIZES:
                sides = originals[:size], rewrites[:size]
                write_ranks(sample[:size], sides, {"cap": CAP}, "cpu", Path(name, f"{size}.parquet"))

        ours = seconds(rank)
        np.save(Path(name, "vectors.npy"), [originals, rewrites])
        # In a process of its own, as faiss and torch must not meet.
        theirs = float(subprocess.check_output([sys.executable, __file__, Path(name, "vectors.npy")]))
    # One product of originals and rewrites, and half of one among the rewrites.
    rate = 1.5 * 2 * WIDTH * SIZES[-1] ** 2 / ours
    yield Result("Neighbour rank", "faiss flat search per size", theirs / ours, 4, f"{ours:.0f} s")
    yield Result(
        "Neighbour rank", "the machine's matmul rate", rate / best, 0.7, f"of {best / 1e9:.0f} GFLOP/s"
    )


if __name__ == "__main__":
    print(_faiss_seconds(*np.load(sys.argv[1])))
