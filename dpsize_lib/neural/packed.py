"""BERT on a CPU with no padding: the tokens of many texts go through each layer as one matrix."""

from collections.abc import Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np
import torch
from torch.nn.functional import gelu, layer_norm, scaled_dot_product_attention

from dpsize_lib.neural.kernels import on_onednn

_TOKENS_AT_ONCE = 512
"""So few that a layer's results are still in the cache for the next."""


class _Exact:
    """A linear layer in float32, in one pass with the GELU or the sum that follows it."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        self.weight, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight, _TOKENS_AT_ONCE), bias

    def __call__(self, values: torch.Tensor, activated: bool = False) -> torch.Tensor:
        after: tuple[str, list[float], str] = ("gelu", [], "none") if activated else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(values, self.weight, self.bias, *after)

    def plus(self, values: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise.binary(values, other, self.weight, self.bias, "add")


class _Int8:
    """The same in 8 bits, with a scale for each output and for each token, so an outlier spoils no other."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        # Without VNNI the processor adds pairs of products in 16 bits, where full weights would overflow.
        most = 127 if torch.cpu.get_capabilities().get("avx512_vnni") else 63
        self.scales, self.bias = weight.abs().amax(dim=1).clamp(min=1e-12) / most, bias
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        whole = (weight / self.scales[:, None]).round().to(torch.int8)
        self.sums = whole.sum(dim=1) * self.scales
        self.weight = torch.ops.onednn.qlinear_prepack(whole, [_TOKENS_AT_ONCE, weight.shape[1]])

    def __call__(self, values: torch.Tensor, activated: bool = False) -> torch.Tensor:
        # A token's steps run from its least value to its greatest, since few lie evenly around zero.
        least = values.amin(1, True)
        steps = (values.amax(1, True) - least).clamp_(min=1e-12).div_(254)
        whole = (values * steps.reciprocal()).add_(0.5 - least / steps).to(torch.uint8)
        operands = whole, 1.0, 0, self.weight, self.scales, self.zeros, None
        product = torch.ops.onednn.qlinear_pointwise(*operands, 1.0, 0, torch.float32, "none", [], "")
        product = torch.addcmul(self.bias, product, steps, out=product).addcmul_(least, self.sums)
        return gelu(product) if activated else product

    def plus(self, values: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        return self(values).add_(other)


def _normed(values: torch.Tensor, norm: Any) -> torch.Tensor:
    return layer_norm(values, norm.normalized_shape, norm.weight, norm.bias, norm.eps)


def can_pack(model: Any, int8: bool) -> bool:
    if type(model).__name__ != "BertModel" or not on_onednn(next(model.parameters())):
        return False
    return not int8 or hasattr(torch.ops.onednn, "qlinear_pointwise")


class PackedBert:
    def __init__(self, model: Any, int8: bool) -> None:
        kind = _Int8 if int8 else _Exact

        def merged(*layers: Any) -> _Exact | _Int8:
            return kind(
                *(torch.cat([getattr(one, part).detach() for one in layers]) for part in ("weight", "bias"))
            )

        self.embeddings, self.heads = model.embeddings, model.config.num_attention_heads
        self.layers = [
            (
                merged((own := layer.attention.self).query, own.key, own.value),
                *(merged(part.dense) for part in (layer.attention.output, layer.intermediate, layer.output)),
                *(part.LayerNorm for part in (layer.attention.output, layer.output)),
            )
            for layer in model.encoder.layer
        ]

    def _attend(self, projected: torch.Tensor, runs: Sequence[tuple[int, int]]) -> torch.Tensor:
        attended = []
        for part, (count, length) in zip(projected.split([a * b for a, b in runs]), runs, strict=True):
            query, key, value = part.view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
            found = scaled_dot_product_attention(query, key, value)
            attended.append(found.transpose(1, 2).reshape(count * length, -1))
        return attended[0] if len(runs) == 1 else torch.cat(attended)

    def _means(self, texts: Sequence[Sequence[int]]) -> torch.Tensor:
        """For texts in the order of their lengths."""
        runs = [(len(list(alike)), length) for length, alike in groupby(map(len, texts))]
        places = torch.cat([torch.arange(length).repeat(count) for count, length in runs])
        ids = torch.from_numpy(np.fromiter(chain.from_iterable(texts), np.int64))
        tables = self.embeddings
        hidden = tables.word_embeddings(ids) + tables.token_type_embeddings.weight[0]
        hidden = _normed(hidden + tables.position_embeddings(places), tables.LayerNorm)
        for project, mix, widen, narrow, first_norm, second_norm in self.layers:
            hidden = _normed(mix.plus(self._attend(project(hidden), runs), hidden), first_norm)
            hidden = _normed(narrow.plus(widen(hidden, activated=True), hidden), second_norm)
        parts = zip(hidden.split([count * length for count, length in runs]), runs, strict=True)
        return torch.cat([part.view(*run, -1).mean(dim=1) for part, run in parts])

    @torch.inference_mode()
    def __call__(self, texts: Sequence[Sequence[int]]) -> np.ndarray:
        """The mean of each text's last states, as a unit vector."""
        lengths = np.array(list(map(len, texts)))
        order = np.argsort(lengths, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(lengths[order].cumsum() // _TOKENS_AT_ONCE)) + 1)
        means = torch.cat([self._means([texts[row] for row in group]) for group in groups])
        return torch.nn.functional.normalize(means).numpy()[np.argsort(order)]
