"""Flattening word vectors into lists."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.words.vectors import read_vectors
from dpsize_lib.runtime.progress import Progress

_CANDIDATES, _ROUND = 6, 0.25
_QUERIES, _GROUPS = 64, 32


def _nearest(pool: np.ndarray) -> list[list[int]]:
    """Each row's nearest rows. They lie in the groups of rows with the highest maxima, so few are sorted."""
    import torch  # here, since planning imports every module of this package

    from dpsize_lib.neural.kernels import products

    count, wanted = len(pool), min(_CANDIDATES, len(pool))
    width = max(wanted, -(-count // _GROUPS))
    padded = torch.nn.functional.pad(torch.from_numpy(pool), (0, 0, 0, _GROUPS * width - count))
    found = []
    for queries in padded[:count].split(_QUERIES):
        cosines = products(queries, padded)
        cosines[:, count:] = -2
        best = cosines.view(len(queries), _GROUPS, width).amax(dim=1).topk(wanted).indices
        rows = (best[:, None] + width * torch.arange(_GROUPS)[:, None]).flatten(1)
        found += rows.gather(1, cosines.gather(1, rows).topk(wanted).indices).tolist()
    return found


def greedy_walk(vectors: np.ndarray) -> np.ndarray:
    """Start at row 0 and always step to the unvisited row of highest cosine similarity."""
    vectors = np.array(vectors, dtype=np.float32, order="C")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-30)
    count = len(vectors)
    free, order = [True] * count, [0]
    progress = Progress(count, "words")
    # Each round finds the nearest neighbours among the rows that are left in one product. When a row's have
    # all been visited, it alone is searched again.
    while len(order) < count:
        left = np.flatnonzero(free)
        pool, here = vectors[left], int(np.searchsorted(left, order[-1]))
        columns, penalty = np.ascontiguousarray(pool.T), np.zeros(len(left), dtype=np.float32)
        nearest = _nearest(pool)
        rows, steps = left.tolist(), min(len(left) - 1, max(1000, int(len(left) * (1 - _ROUND))))
        for _ in range(steps):
            free[rows[here]], penalty[here] = False, -np.inf
            near = next((other for other in nearest[here] if free[rows[other]]), None)
            here = int((pool[here] @ columns + penalty).argmax()) if near is None else near
            order.append(rows[here])
        progress.advance(steps)
    return np.array(order)


def walked_lists(paths: Sequence[Path], most: int, fold_case: bool) -> pd.DataFrame:
    """One list per vector file, all over the same words, as the guarantee requires."""
    sources = [read_vectors(path, most if len(paths) == 1 else None, fold_case) for path in paths]
    words = [word for word in sources[0] if all(word in source for source in sources)][:most]
    if len(words) < 2:
        raise DpsizeError(f"Fewer than two lower-case words are common to {', '.join(map(str, paths))}.")
    return pd.DataFrame(
        {
            f"{number}:{path.name}": np.array(words)[greedy_walk(np.stack([source[word] for word in words]))]
            for number, (path, source) in enumerate(zip(paths, sources, strict=True), start=1)
        }
    )
