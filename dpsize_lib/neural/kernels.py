"""Quicker kernels for inference, which compute the same functions in the same precision."""

import platform
from functools import cache

import torch

_ONEDNN_OPERATIONS = ("_linear_pointwise", "_reorder_linear_weight")
"""These are private to torch. Without them the plain layers are used."""
_EXPECTED_ROWS = 64
"""oneDNN lays a layer's weights out for about this many rows of input."""


@cache
def _has_onednn() -> bool:
    """Tell whether this is an x86 processor for which torch offers oneDNN's linear layers."""
    has_operations = all(hasattr(torch.ops.mkldnn, name) for name in _ONEDNN_OPERATIONS)
    is_x86 = platform.machine() in ("x86_64", "AMD64")
    return is_x86 and torch.backends.mkldnn.is_available() and has_operations


def on_onednn(weight: torch.Tensor) -> bool:
    """Tell whether oneDNN can multiply by this weight."""
    return weight.device.type == "cpu" and weight.dtype == torch.float32 and _has_onednn()


def has_fast_bfloat16(device: torch.device) -> bool:
    """Tell whether the hardware multiplies in bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if not _has_onednn() or not hasattr(torch.cpu, "_is_avx512_bf16_supported"):
        return False
    return torch.cpu._is_avx512_bf16_supported()


def products(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Return `left @ right.T`, by oneDNN where it can be used.

    PyTorch's default library leaves half of an AMD processor's vector width unused.
    """
    if on_onednn(right):
        return torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")
    return left @ right.T


def likeliest(logits: torch.Tensor) -> torch.Tensor:
    """Return the place of each row's largest value. On a CPU, numpy finds it with vector instructions."""
    if logits.device.type == "cpu":
        return torch.from_numpy(logits.float().numpy().argmax(axis=1))
    return logits.argmax(dim=1)


class _PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out for the processor once, and not at every call."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.weight = weight
        self.bias = bias
        self.out_features, self.in_features = weight.shape
        self.packed: torch.Tensor | None = None

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if self.packed is None:
            weight = self.weight.detach().contiguous()
            self.packed = torch.ops.mkldnn._reorder_linear_weight(weight, _EXPECTED_ROWS)
        return torch.ops.mkldnn._linear_pointwise(values, self.packed, self.bias, "none", [], "")


def accelerate(model: torch.nn.Module) -> None:
    """Swap in the quicker layers. The model can no longer be trained, saved or moved."""
    from transformers.pytorch_utils import Conv1D  # here, since the neighbour ranks need no transformers

    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if type(layer) is torch.nn.Linear and on_onednn(layer.weight):
                setattr(parent, name, _PackedLinear(layer.weight, layer.bias))
            elif isinstance(layer, Conv1D) and on_onednn(layer.weight):  # GPT-2's linear layer, transposed
                setattr(parent, name, _PackedLinear(layer.weight.T, layer.bias))
            elif type(layer).__name__ == "NewGELUActivation":  # the same formula in one pass, not eight
                setattr(parent, name, torch.nn.GELU(approximate="tanh"))
