"""Building a list of 34,000 words, from bart-base's token vectors reduced to 50 dimensions."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import faiss
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from timing import Result

from dpsize_lib.mechanisms.words.walks import greedy_walk

WORDS = 34_000
DIMENSIONS = 50


class TimedWalk(NamedTuple):
    """How long a walk through all words took, and the mean distance from each word to the next."""

    seconds: float
    mean_step: float


def walk_with_faiss(vectors: np.ndarray) -> np.ndarray:
    """Order the words by one exact search per step, among the unvisited words alone."""
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    unvisited_bits = np.full(len(vectors) // 8 + 1, 255, dtype=np.uint8)
    selector = faiss.IDSelectorBitmap(unvisited_bits)  # type: ignore[call-arg,arg-type]
    only_unvisited = faiss.SearchParameters(sel=selector)  # type: ignore[call-arg]
    order = [0]
    for _ in range(len(vectors) - 1):
        word = order[-1]
        unvisited_bits[word // 8] ^= 1 << (word % 8)
        _, nearest = index.search(vectors[word, None], 1, params=only_unvisited)
        order.append(int(nearest[0, 0]))
    return np.array(order)


def _load_vectors() -> np.ndarray:
    """Return bart-base's token vectors along their principal axes, scaled to length 1."""
    with safe_open(hf_hub_download("facebook/bart-base", "model.safetensors"), "np") as file:
        names = file.keys()
        embeddings = next(name for name in names if name.endswith("shared.weight"))
        vectors = file.get_tensor(embeddings)[:WORDS].astype(np.float32)
    vectors -= vectors.mean(axis=0)
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    vectors = np.ascontiguousarray(vectors @ axes[:, -DIMENSIONS:])
    faiss.normalize_L2(vectors)
    return vectors


def _time_walk(walk: Callable[[np.ndarray], np.ndarray], vectors: np.ndarray) -> TimedWalk:
    walk(vectors[:2000])  # warms up
    start = time.perf_counter()
    order = walk(vectors)
    seconds = time.perf_counter() - start
    steps = np.linalg.norm(np.diff(vectors[order], axis=0), axis=1)
    return TimedWalk(seconds, float(steps.mean()))


def measure() -> Iterator[Result]:
    vectors = _load_vectors()
    ours = _time_walk(greedy_walk, vectors)
    peer = _time_walk(walk_with_faiss, vectors)
    speedup = peer.seconds / ours.seconds
    yield Result("Word list", "a faiss search per step", speedup, 3, f"{ours.seconds:.1f} s")
    step_ratio = round(peer.mean_step / ours.mean_step, 4)
    yield Result("Word list", "its mean step", step_ratio, 1, f"{ours.mean_step:.4f}")
