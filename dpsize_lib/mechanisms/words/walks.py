"""Flattening word vectors into lists, in which similar words stand side by side."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.words.vectors import read_vectors
from dpsize_lib.runtime.progress import Progress

_NEIGHBOURS = 6
"""A round starts by finding so many nearest rows for each row."""
_SHARE_PER_ROUND = 0.75
"""A round visits this share of the rows that are left."""
_FEWEST_STEPS_PER_ROUND = 1000
_QUERIES_AT_ONCE = 64
_GROUP_SIZE = 32


def build_lists_from_vectors(paths: Sequence[Path], most: int, fold_case: bool) -> pd.DataFrame:
    """Return a column of words for each vector file. All hold the same words, as the guarantee requires."""
    # With several files, the `most` common words may stand anywhere, so each file is read whole.
    most_per_file = most if len(paths) == 1 else None
    vectors_by_file = [read_vectors(path, most_per_file, fold_case) for path in paths]
    words = list(vectors_by_file[0])
    for vector_of in vectors_by_file[1:]:
        words = [word for word in words if word in vector_of]
    words = words[:most]
    if len(words) < 2:
        raise DpsizeError(f"Fewer than two lower-case words are common to {', '.join(map(str, paths))}.")

    lists = {}
    for number, (path, vector_of) in enumerate(zip(paths, vectors_by_file, strict=True), start=1):
        order = greedy_walk(np.stack([vector_of[word] for word in words]))
        lists[f"{number}:{path.name}"] = np.array(words)[order]
    return pd.DataFrame(lists)


def greedy_walk(vectors: np.ndarray) -> np.ndarray:
    """Return the rows in the order of a walk from row 0 that always steps to the most similar unvisited row.

    Similarity is the cosine. The walk goes in rounds, each of which searches only the rows that are left.
    """
    vectors = np.array(vectors, dtype=np.float32, order="C")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-30)
    order = [0]
    progress = Progress(len(vectors), "words")
    while len(order) < len(vectors):
        # The row on which the walk stands counts as left, since the round starts from it.
        rows_left = np.setdiff1d(np.arange(len(vectors)), order[:-1])
        start = int(np.searchsorted(rows_left, order[-1]))
        step_count = max(_FEWEST_STEPS_PER_ROUND, int(len(rows_left) * _SHARE_PER_ROUND))
        step_count = min(step_count, len(rows_left) - 1)
        visited = _walk_one_round(vectors[rows_left], start, step_count)
        order += rows_left[visited].tolist()
        progress.advance(step_count)
    return np.array(order)


def _walk_one_round(vectors: np.ndarray, start: int, step_count: int) -> list[int]:
    """Return the rows that so many steps from `start` visit. The vectors have length 1.

    The nearest neighbours of all rows are found at once. When a row's have all been visited, it alone is
    searched again.
    """
    columns = np.ascontiguousarray(vectors.T)
    neighbours = _find_neighbours(vectors)
    is_visited = [False] * len(vectors)
    penalties = np.zeros(len(vectors), dtype=np.float32)
    path = []
    row = start
    for _ in range(step_count):
        is_visited[row] = True
        penalties[row] = -np.inf
        unvisited = [neighbour for neighbour in neighbours[row] if not is_visited[neighbour]]
        if unvisited:
            row = unvisited[0]
        else:
            cosines = vectors[row] @ columns
            row = int((cosines + penalties).argmax())
        path.append(row)
    return path


def _find_neighbours(vectors: np.ndarray) -> list[list[int]]:
    """Return each row's nearest rows, nearest first. The vectors have length 1.

    The rows are dealt into groups. The nearest lie in the groups with the highest maxima, so few are sorted.
    """
    import torch  # here, since planning imports every module of this package

    from dpsize_lib.neural.kernels import products

    row_count = len(vectors)
    neighbour_count = min(_NEIGHBOURS, row_count)
    group_count = max(neighbour_count, math.ceil(row_count / _GROUP_SIZE))
    padding = _GROUP_SIZE * group_count - row_count
    padded = torch.nn.functional.pad(torch.from_numpy(vectors), (0, 0, 0, padding))
    # Group g holds the rows g, g + group_count, g + 2 * group_count and so on.
    member_offsets = group_count * torch.arange(_GROUP_SIZE)[:, None]

    neighbours = []
    for queries in padded[:row_count].split(_QUERIES_AT_ONCE):
        cosines = products(queries, padded)
        cosines[:, row_count:] = -2  # below any cosine, so that the padding is never chosen
        group_maxima = cosines.view(len(queries), _GROUP_SIZE, group_count).amax(dim=1)
        best_groups = group_maxima.topk(neighbour_count).indices
        candidates = (best_groups[:, None] + member_offsets).flatten(1)
        best_candidates = cosines.gather(1, candidates).topk(neighbour_count).indices
        neighbours += candidates.gather(1, best_candidates).tolist()
    return neighbours
