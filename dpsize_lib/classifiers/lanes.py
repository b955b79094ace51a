"""Compiled loops for many classes that lie side by side. A class's place among them is its lane."""

from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, void
from numba.extending import intrinsic
from scipy import sparse

PREFETCH_DISTANCE = 16
"""The weights of a feature are asked for so many features before their turn."""
FLOATS_PER_LINE = 16
"""So many 32-bit numbers fill a line of the processor's cache."""


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask the processor for array[index] before it is needed. Waiting for weights is most of the work."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Write the call of LLVM's prefetch into the function that numba is compiling."""
        array_start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.gep(array_start, [arguments[1]])
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        for_reading = int32(0)
        into_all_caches = int32(3)
        as_data = int32(1)
        builder.call(function, [address, for_reading, into_all_caches, as_data])
        return context.get_dummy_value()

    return void(array, index), emit


def aligned_zeros(rows: int, width: int) -> np.ndarray:
    """Return a matrix of zeros that begins at the start of a cache line."""
    cells = np.zeros(rows * width + FLOATS_PER_LINE, np.float32)
    start = (-cells.ctypes.data // cells.itemsize) % FLOATS_PER_LINE
    return cells[start : start + rows * width].reshape(rows, width)


@intrinsic
def _add_line(typing_context: Any, sums: Any, factor: Any, array: Any, index: Any) -> Any:
    """Add a multiple of the 16 numbers from array[index] on to 16 sums. Numba would take them singly."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Write the vector instructions into the function that numba is compiling."""
        line = ir.VectorType(ir.FloatType(), FLOATS_PER_LINE)
        sums_start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        array_start = context.make_array(signature.args[2])(context, builder, arguments[2]).data
        target = builder.bitcast(sums_start, line.as_pointer())
        source = builder.bitcast(builder.gep(array_start, [arguments[3]]), line.as_pointer())
        factors = ir.Constant(line, None)
        for lane in range(FLOATS_PER_LINE):
            factors = builder.insert_element(factors, arguments[1], ir.IntType(32)(lane))
        products = builder.fmul(factors, builder.load(source, align=4))
        builder.store(builder.fadd(builder.load(target, align=4), products), target, align=4)
        return context.get_dummy_value()

    return void(sums, factor, array, index), emit


@njit(nogil=True)
def _multiply(
    data: np.ndarray, indices: np.ndarray, row_bounds: np.ndarray, lines: np.ndarray, product: np.ndarray
) -> None:
    """Add to `product` that of a CSR matrix and a flat matrix. Positions are unsigned, for speed."""
    width = np.uint64(FLOATS_PER_LINE)
    last_entry = np.uint64(len(indices) - 1)
    for row in range(len(product)):
        sums = product[row]
        for entry in range(np.uint64(row_bounds[row]), np.uint64(row_bounds[row + 1])):
            later_entry = min(entry + np.uint64(PREFETCH_DISTANCE), last_entry)
            prefetch(lines, np.uint64(indices[later_entry]) * width)
            _add_line(sums, data[entry], lines, np.uint64(indices[entry]) * width)


# Numba refuses to cache where it can write neither beside this file nor at home. Each process then compiles.
with suppress(RuntimeError):
    _multiply.enable_caching()


def times_lanes(matrix: sparse.csr_matrix, lanes: np.ndarray) -> np.ndarray:
    """Return `matrix @ lanes` in float32, for a dense matrix of up to 16 columns."""
    rows, width = lanes.shape
    lines = aligned_zeros(rows, FLOATS_PER_LINE)
    lines[:, :width] = lanes
    product = aligned_zeros(matrix.shape[0], FLOATS_PER_LINE)
    _multiply(
        matrix.data.astype(np.float32, copy=False), matrix.indices, matrix.indptr, lines.ravel(), product
    )
    return np.ascontiguousarray(product[:, :width])
