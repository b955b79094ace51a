"""A linear layer that multiplies in 8 bits on an x86 processor.

Each output and each token has its own scale. So an outlier spoils no other value, and no text shapes the
vector of another. The loops around the product are compiled, since each step in torch would be a pass of its
own over the values.
"""

from contextlib import suppress

import numpy as np
import torch
from numba import njit

_LEVELS = 254
_EXPECTED_ROWS = 512
"""oneDNN lays the weights out for about this many rows of input."""


@njit(inline="always")
def _in_order(bits: np.int32) -> np.int32:
    """Turn a float's bits into a whole number that sorts as the float does, or turn that number back."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@njit(fastmath=True, nogil=True)
def _quantize(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each value as a number of steps above its row's least, with each row's least value and step.

    The steps run from the least value to the greatest, since few rows lie evenly around zero.
    """
    rows, width = values.shape
    bits = values.view(np.int32)
    quantized = np.empty((rows, width), np.uint8)
    leasts = np.empty(rows, np.float32)
    steps = np.empty(rows, np.float32)
    for row in range(rows):
        # Whole numbers are compared with vector instructions, and floats are not.
        least_code = np.int32(2**31 - 1)
        greatest_code = np.int32(-(2**31))
        for column in range(width):
            code = _in_order(bits[row, column])
            least_code = min(least_code, code)
            greatest_code = max(greatest_code, code)
        least = _in_order(least_code).view(np.float32)
        greatest = _in_order(greatest_code).view(np.float32)
        leasts[row] = least
        steps[row] = max(greatest - least, np.float32(1e-12)) / np.float32(_LEVELS)
        per_step = np.float32(1) / steps[row]
        for column in range(width):
            quantized[row, column] = np.int32((values[row, column] - least) * per_step + np.float32(0.5))
    return quantized, leasts, steps


@njit(nogil=True)
def _restore(
    product: np.ndarray, leasts: np.ndarray, steps: np.ndarray, weight_sums: np.ndarray, bias: np.ndarray
) -> None:
    """Turn the product of the quantized values, in place, into the layer's output."""
    for row in range(product.shape[0]):
        least = leasts[row]
        step = steps[row]
        for column in range(product.shape[1]):
            product[row, column] = product[row, column] * step + least * weight_sums[column] + bias[column]


# Numba refuses to cache where it can write neither beside this file nor at home. Each process then compiles.
with suppress(RuntimeError):
    _quantize.enable_caching()
    _restore.enable_caching()


class Int8Linear:
    """A linear layer with weights in 8 bits, which takes and returns float32."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        # Without VNNI the processor adds pairs of products in 16 bits, where full weights would overflow.
        largest_integer = 127 if torch.cpu.get_capabilities().get("avx512_vnni") else 63
        self.scales = weight.abs().amax(dim=1).clamp(min=1e-12) / largest_integer
        self.bias = bias.numpy()
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)
        quantized = (weight / self.scales[:, None]).round().to(torch.int8)
        self.weight_sums = (quantized.sum(dim=1) * self.scales).numpy()
        self.weight = torch.ops.onednn.qlinear_prepack(quantized, [_EXPECTED_ROWS, weight.shape[1]])

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        quantized, leasts, steps = _quantize(values.numpy())
        product = torch.ops.onednn.qlinear_pointwise(
            torch.from_numpy(quantized),
            1.0,  # the input's scale and zero point: those of each token are applied below
            0,
            self.weight,
            self.scales,
            self.zero_points,
            None,  # the bias is added below too
            1.0,  # the output's scale and zero point
            0,
            torch.float32,
            "none",  # no operation follows
            [],
            "",
        )
        _restore(product.numpy(), leasts, steps, self.weight_sums, self.bias)
        return product

    def with_gelu(self, values: torch.Tensor) -> torch.Tensor:
        """Return the GELU of the layer's output."""
        return torch.ops.aten.gelu_(self(values))

    def with_residual(self, values: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
        """Return the layer's output plus `residual`."""
        return self(values).add_(residual)
