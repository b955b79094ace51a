"""The linear SVM of scikit-learn's LinearSVC, with many classes fitted side by side.

Both descend along one dual coordinate at a time (Hsieh et al. 2008), to the same optimum. Here a row's
features are fetched once for a block of classes, whose weights lie next to each other, and are not copied.
"""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from dpsize_lib.classifiers.lanes import FLOATS_PER_LINE, PREFETCH_DISTANCE, aligned_zeros, prefetch
from dpsize_lib.classifiers.ngrams import UNIT

logger = logging.getLogger(__name__)
_WIDTHS = (1, 4, 8, 16, 32, 64, 112)
"""The numbers of classes for which the loop is compiled."""
_WIDEST = _WIDTHS[-1]
_MOST_PASSES = 1000
_OVERSHOOT = np.float32(1.6)
"""Any factor below 2 converges. This one saves a third of the passes."""


@njit(fastmath=True, nogil=True)
def _descend(
    data: np.ndarray,
    indices: np.ndarray,
    row_bounds: np.ndarray,
    order: np.ndarray,
    classes: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
    ridge: np.float32,
    unit: np.float32,
    lanes: tuple[int, ...],
) -> float:
    """Make one pass over the rows in `order`, and return the steepest slope that it met.

    The first three arguments are the parts of a CSR matrix, whose values are multiples of `unit`. `duals` and
    `weights` are changed in place, and the last row of `weights` is the bias. `lanes` has an entry for each
    class, so that their number is part of the function's type. Positions are unsigned, which spares numba
    the test for negative ones.
    """
    width = len(lanes)
    steepest = np.float32(0)
    flat_weights = weights.reshape(-1)
    bias = weights[-1]
    per_lane = np.empty(width, np.float32)  # It holds first each class's score for a row, and then its step.
    last_entry = np.uint64(len(indices) - 1)
    for row in order:
        # Score the row for each class.
        curvature = np.float32(1) + ridge
        for lane in range(width):
            per_lane[lane] = bias[lane]
        for entry in range(np.uint64(row_bounds[row]), np.uint64(row_bounds[row + 1])):
            value = np.float32(data[entry]) * unit
            start = np.uint64(indices[entry]) * np.uint64(width)
            curvature += value * value
            later_entry = min(entry + np.uint64(PREFETCH_DISTANCE), last_entry)
            later_start = np.uint64(indices[later_entry]) * np.uint64(width)
            for lane in range(0, width, FLOATS_PER_LINE):
                prefetch(flat_weights, later_start + np.uint64(lane))
            for lane in range(width):
                per_lane[lane] += value * flat_weights[start + np.uint64(lane)]

        # Move the row's dual variable of each class downhill, but not below zero.
        has_moved = False
        for lane in range(width):
            sign = np.float32(1 if classes[row] == lane else -1)
            slope = sign * per_lane[lane] - np.float32(1) + ridge * duals[row, lane]
            change = max(-_OVERSHOOT * slope / curvature, -duals[row, lane])
            steepest = max(steepest, abs(change) * curvature)
            duals[row, lane] += change
            per_lane[lane] = sign * change
            bias[lane] += sign * change
            has_moved |= change != 0

        # Let the weights of the row's features follow.
        if has_moved:
            for entry in range(np.uint64(row_bounds[row]), np.uint64(row_bounds[row + 1])):
                value = np.float32(data[entry]) * unit
                start = np.uint64(indices[entry]) * np.uint64(width)
                for lane in range(width):
                    flat_weights[start + np.uint64(lane)] += value * per_lane[lane]
    return float(steepest)


# Numba refuses to cache where it can write neither beside this file nor at home. Each process then compiles.
with suppress(RuntimeError):
    _descend.enable_caching()


class _Block(NamedTuple):
    """The solution for some classes, with a column for each."""

    weights: np.ndarray
    """It has a row for each feature, and the biases in the last row."""
    row_shares: np.ndarray
    """The weights are the sum of the training rows, each taken so many times. Most shares are zero."""


def _fit_block(
    rows: sparse.csr_matrix, classes: np.ndarray, class_count: int, c: float, tolerance: float
) -> _Block:
    """Return the solution for the classes from 0 to `class_count` - 1, each against all other rows."""
    width = min(width for width in _WIDTHS if width >= class_count)
    row_count, feature_count = rows.shape
    weights = aligned_zeros(feature_count + 1, width)
    duals = aligned_zeros(row_count, width)
    # No row belongs to a spare lane. With this bias, such a lane is right from the start and stays idle.
    weights[-1, class_count:] = -2
    classes = np.where(classes < class_count, classes, -1)
    ridge = np.float32(0.5 / c)
    unit = UNIT if rows.dtype == np.uint16 else np.float32(1)
    lanes = (0,) * width
    rng = np.random.RandomState(0)
    for _ in range(_MOST_PASSES):
        order = rng.permutation(row_count)
        steepest = _descend(
            rows.data, rows.indices, rows.indptr, order, classes, duals, weights, ridge, unit, lanes
        )
        if steepest <= tolerance:
            break
    else:
        logger.warning(f"The linear classifier had not converged after {_MOST_PASSES} passes. Lower 'c'.")
    np.negative(duals, out=duals, where=classes[:, None] != np.arange(width))
    return _Block(weights[:, :class_count], duals[:, :class_count])


def _fit_blocks(rows: sparse.csr_matrix, classes: np.ndarray, c: float, tolerance: float) -> Iterator[_Block]:
    """Yield the solutions for all classes, as many at a time as fit side by side."""
    class_count = int(classes.max()) + 1
    for first_class in range(0, class_count, _WIDEST):
        yield _fit_block(rows, classes - first_class, min(_WIDEST, class_count - first_class), c, tolerance)


def fit_svm(rows: sparse.csr_matrix, classes: np.ndarray, c: float, tolerance: float) -> np.ndarray:
    """Return a column of weights for each class against the rest, with the biases in the last row."""
    class_count = int(classes.max()) + 1
    if class_count == 2:
        # The second class's weights are the opposite of the first's.
        return _fit_block(rows, classes, 1, c, tolerance).weights * np.array([1, -1], np.float32)
    return np.hstack([block.weights for block in _fit_blocks(rows, classes, c, tolerance)])


def fit_row_shares(
    rows: sparse.csr_matrix, classes: np.ndarray, c: float, tolerance: float
) -> sparse.csr_matrix:
    """Return the same model as shares[row, class], whose sums are the biases and which weight the rows."""
    blocks = [sparse.csr_matrix(block.row_shares) for block in _fit_blocks(rows, classes, c, tolerance)]
    return sparse.hstack(blocks, "csr")
