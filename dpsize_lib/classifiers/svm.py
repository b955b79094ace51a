"""The linear SVM of scikit-learn's LinearSVC, with many classes fitted side by side.

Both descend along one dual coordinate at a time (Hsieh et al. 2008), to the same optimum. Here a row's
features are fetched once for a block of classes, whose weights lie next to each other, and are not copied.
"""

import logging
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, void
from numba.extending import intrinsic
from scipy import sparse

from dpsize_lib.classifiers.ngrams import UNIT

logger = logging.getLogger(__name__)
_WIDTHS = (1, 4, 8, 16, 32, 64, 112)
"""The numbers of classes for which the loop is compiled."""
_MOST_PASSES = 1000
_OVERSHOOT = np.float32(1.6)
"""Any factor below 2 converges. This one saves a third of the passes."""
_AHEAD, _FLOATS_PER_LINE = 16, 16


@intrinsic
def _prefetch(_: Any, array: Any, place: Any) -> Any:
    """Ask the processor for array[place] before it is needed. Waiting for weights is most of the work."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, number = builder.gep(start, [arguments[1]]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        call = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(call, [address, number(0), number(3), number(1)])  # to read, into all caches, as data
        return context.get_dummy_value()

    return void(array, place), emit


def _zeros(rows: int, width: int) -> np.ndarray:
    """Starting at a cache line."""
    cells = np.zeros(rows * width + _FLOATS_PER_LINE, np.float32)
    return cells[-cells.ctypes.data // 4 % _FLOATS_PER_LINE :][: rows * width].reshape(rows, width)


@njit(cache=True, fastmath=True, nogil=True)
def _descend(
    data: np.ndarray,
    indices: np.ndarray,
    ends: np.ndarray,
    order: np.ndarray,
    classes: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
    ridge: np.float32,
    unit: np.float32,
    lanes: tuple[int, ...],
) -> float:
    """One pass over the rows in `order`. Returns the steepest slope that it met.

    The last row of `weights` is the bias. `lanes` has an entry for each class, so that their number is part
    of the function's type.
    """
    width, steepest = len(lanes), np.float32(0)
    flat, bias = weights.reshape(-1), weights[-1]
    steps, last = np.empty(width, np.float32), np.uint64(len(indices) - 1)
    for row in order:
        curvature = np.float32(1) + ridge
        for lane in range(width):
            steps[lane] = bias[lane]
        for at in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
            value, start = np.float32(data[at]) * unit, np.uint64(indices[at]) * np.uint64(width)
            curvature += value * value
            soon = np.uint64(indices[min(at + np.uint64(_AHEAD), last)]) * np.uint64(width)
            for lane in range(0, width, _FLOATS_PER_LINE):
                _prefetch(flat, soon + np.uint64(lane))
            for lane in range(width):
                steps[lane] += value * flat[start + np.uint64(lane)]
        moved = False
        for lane in range(width):
            sign = np.float32(1 if classes[row] == lane else -1)
            slope = sign * steps[lane] - np.float32(1) + ridge * duals[row, lane]
            change = max(-_OVERSHOOT * slope / curvature, -duals[row, lane])
            steepest = max(steepest, abs(change) * curvature)
            duals[row, lane] += change
            steps[lane] = sign * change
            bias[lane] += sign * change
            moved |= change != 0
        if moved:
            for at in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
                value, start = np.float32(data[at]) * unit, np.uint64(indices[at]) * np.uint64(width)
                for lane in range(width):
                    flat[start + np.uint64(lane)] += value * steps[lane]
    return float(steepest)


def _fit_block(
    rows: sparse.csr_matrix, classes: np.ndarray, count: int, c: float, tolerance: float
) -> np.ndarray:
    width = next(width for width in _WIDTHS if width >= count)
    weights, duals = (_zeros(size, width) for size in (rows.shape[1] + 1, rows.shape[0]))
    weights[-1, count:] = -2  # spare lanes are right from the start, and stay idle
    classes, rng = np.where(classes < count, classes, -1), np.random.RandomState(0)
    unit = UNIT if rows.dtype == np.uint16 else np.float32(1)
    for _ in range(_MOST_PASSES):
        order, state = rng.permutation(rows.shape[0]), (classes, duals, weights, np.float32(0.5 / c), unit)
        if _descend(rows.data, rows.indices, rows.indptr, order, *state, (0,) * width) <= tolerance:
            break
    else:
        logger.warning(f"The linear classifier had not converged after {_MOST_PASSES} passes. Lower 'c'.")
    return weights[:, :count]


def fit_svm(rows: sparse.csr_matrix, classes: np.ndarray, c: float, tolerance: float) -> np.ndarray:
    """A column of weights for each class against the rest, with the biases in the last row."""
    if (count := int(classes.max()) + 1) == 2:
        return _fit_block(rows, classes, 1, c, tolerance) * np.array([1, -1], np.float32)
    starts = range(0, count, most := _WIDTHS[-1])
    return np.hstack([_fit_block(rows, classes - at, min(most, count - at), c, tolerance) for at in starts])
