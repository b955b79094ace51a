"""Building a list of 34,000 words, from bart-base's token vectors reduced to 50 dimensions."""

from collections.abc import Iterator

import faiss
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from timing import Result, seconds

from dpsize_lib.stages.build_word_lists import greedy_walk

WORDS, DIMENSIONS = 34_000, 50


def search_per_step(vectors: np.ndarray) -> np.ndarray:
    """An exact search among the unvisited words alone."""
    index, order = faiss.IndexFlatIP(vectors.shape[1]), [0]
    index.add(vectors)
    free = np.full(len(vectors) // 8 + 1, 255, dtype=np.uint8)
    unvisited = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(free))  # type: ignore[call-arg,arg-type]
    for _ in range(len(vectors) - 1):
        free[order[-1] // 8] ^= 1 << order[-1] % 8
        order.append(int(index.search(vectors[order[-1], None], 1, params=unvisited)[1][0, 0]))
    return np.array(order)


def measure() -> Iterator[Result]:
    with safe_open(hf_hub_download("facebook/bart-base", "model.safetensors"), "np") as file:
        name = next(name for name in file.keys() if name.endswith("shared.weight"))  # noqa: SIM118
        vectors = file.get_tensor(name)[:WORDS].astype(np.float32)
    vectors -= vectors.mean(axis=0)
    vectors = np.ascontiguousarray(vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -DIMENSIONS:])
    faiss.normalize_L2(vectors)
    orders, times = [], []
    for walk in (greedy_walk, search_per_step):
        walk(vectors[:2000])
        times.append(seconds(lambda walk=walk: orders.append(walk(vectors))))  # type: ignore[misc]
    steps = [np.linalg.norm(np.diff(vectors[order], axis=0), axis=1).mean() for order in orders]
    yield Result("Word list", "a faiss search per step", times[1] / times[0], 3, f"{times[0]:.1f} s")
    yield Result("Word list", "its mean step", round(float(steps[1] / steps[0]), 4), 1, f"{steps[0]:.4f}")
