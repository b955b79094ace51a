"""Neighbour ranks in both directions at five sizes of 100,000 rows, beside faiss.

Vectors are random projections of word counts, as wide as MiniLM's: a real encoder would take far longer
than what is measured, and makes no difference to it.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sample_texts import spliced_speeches
from timing import Result, median_seconds, seconds_of, sized

from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.words.diffractor import DiffractorSettings
from dpsize_lib.stages.privatize import privatize

WIDTH = 384
CAP = 10_000
SIZES = [sized(1000, quick=300) * percent for percent in (10, 25, 50, 75, 100)]
_FAISS_QUERIES = sized(2048, quick=512)
_HASHED_WORDS = 2**15
_MATRIX_SIDE = 4096


def make_vectors(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors of this many texts, and those of their rewrites by 1-Diffractor."""
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.preprocessing import normalize

    originals = spliced_speeches(rows)["text"].tolist()
    rewrites = privatize(create_mechanism(DiffractorSettings(), 0.5), originals, np.random.SeedSequence(0))
    counter = HashingVectorizer(n_features=_HASHED_WORDS, dtype=np.float32)
    projection = np.random.default_rng(0).standard_normal((_HASHED_WORDS, WIDTH), np.float32)

    def embed(texts: list[str]) -> np.ndarray:
        return normalize(counter.transform(texts) @ projection, copy=False)

    return embed(originals), embed(rewrites)


def numbered_sample(rows: int) -> pd.DataFrame:
    """Return a sample in which each row's number is its id and its text, so that none is a copy."""
    numbers = pd.RangeIndex(rows).astype(str)
    return pd.DataFrame({"id": numbers, "text": numbers})


def _our_seconds(originals: np.ndarray, rewrites: np.ndarray, folder: Path) -> float:
    from dpsize_lib.stages.rank import write_ranks

    sample = numbered_sample(SIZES[-1])

    def rank_all_sizes() -> None:
        for size in SIZES:
            vectors = (originals[:size], rewrites[:size])
            write_ranks(sample[:size], vectors, {"cap": CAP}, "cpu", folder / f"{size}.parquet")

    return seconds_of(rank_all_sizes)


def _faiss_seconds(originals: np.ndarray, rewrites: np.ndarray) -> float:
    """Time a sample of the queries and scale it up, since a flat search costs the same for each."""
    import faiss

    query_rows = np.arange(_FAISS_QUERIES)[:, None]

    def rank(index: faiss.Index) -> None:
        for queries in (originals, rewrites):
            _, neighbors = index.search(queries[:_FAISS_QUERIES], CAP)
            (neighbors == query_rows).argmax(axis=1)

    total = 0.0
    for size in SIZES:
        index = faiss.IndexFlatIP(WIDTH)
        index.add(rewrites[:size])
        if size == SIZES[0]:
            rank(index)  # warms up
        total += seconds_of(partial(rank, index)) * size / _FAISS_QUERIES
    return total


def _matmul_rate() -> float:
    """Return the operations per second of a large product, by the quicker of torch's kernel and ours."""
    import torch

    from dpsize_lib.neural.kernels import products

    square = torch.randn(_MATRIX_SIDE, _MATRIX_SIDE)
    seconds = median_seconds(lambda: square @ square.T, lambda: products(square, square), rounds=2)
    return 2 * _MATRIX_SIDE**3 / min(seconds)


def measure() -> Iterator[Result]:
    originals, rewrites = make_vectors(SIZES[-1])
    matmul_rate = _matmul_rate()
    with tempfile.TemporaryDirectory() as folder:
        our_seconds = _our_seconds(originals, rewrites, Path(folder))
        vectors_file = Path(folder, "vectors.npy")
        np.save(vectors_file, [originals, rewrites])
        # In a process of its own, as faiss and torch must not meet.
        faiss_seconds = float(subprocess.check_output([sys.executable, __file__, vectors_file]))
    speedup = faiss_seconds / our_seconds
    yield Result("Neighbour rank", "faiss flat search per size", speedup, 4, f"{our_seconds:.0f} s")

    # Ranking takes one product of originals and rewrites, and half of one among the rewrites.
    our_rate = 1.5 * 2 * WIDTH * SIZES[-1] ** 2 / our_seconds
    detail = f"of {matmul_rate / 1e9:.0f} GFLOP/s"
    yield Result("Neighbour rank", "the machine's matmul rate", our_rate / matmul_rate, 0.7, detail)


if __name__ == "__main__":
    print(_faiss_seconds(*np.load(sys.argv[1])))
