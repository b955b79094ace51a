"""BERT on a CPU with no padding: the tokens of many texts go through each layer as one matrix."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import layer_norm, normalize, scaled_dot_product_attention

from dpsize_lib.neural.kernels import on_onednn

if TYPE_CHECKING:
    from dpsize_lib.neural.eight_bits import Int8Linear

_TOKENS_AT_ONCE = 512
"""These are so few that a layer's results are still in the cache for the next."""


class _Float32Linear:
    """A linear layer in float32, computed in one pass with the GELU or the sum that follows it."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TOKENS_AT_ONCE)
        self.bias = bias

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(values, self.weight, self.bias, "none", [], "")

    def with_gelu(self, values: torch.Tensor) -> torch.Tensor:
        """Return the GELU of the layer's output."""
        return torch.ops.mkldnn._linear_pointwise(values, self.weight, self.bias, "gelu", [], "none")

    def with_residual(self, values: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
        """Return the layer's output plus `residual`."""
        return torch.ops.mkldnn._linear_pointwise.binary(values, residual, self.weight, self.bias, "add")


def _merge_linear(layers: Sequence[torch.nn.Linear], int8: bool) -> "_Float32Linear | Int8Linear":
    """Return one quick layer whose output holds the outputs of all these layers side by side."""
    weight = torch.cat([layer.weight.detach() for layer in layers])
    bias = torch.cat([layer.bias.detach() for layer in layers])
    if int8:
        from dpsize_lib.neural.eight_bits import Int8Linear  # It imports a compiler.

        return Int8Linear(weight, bias)
    return _Float32Linear(weight, bias)


def _apply_norm(values: torch.Tensor, norm: torch.nn.LayerNorm) -> torch.Tensor:
    return layer_norm(values, norm.normalized_shape, norm.weight, norm.bias, norm.eps)


class _Run(NamedTuple):
    """Consecutive texts of equal length, which can attend as one batch with no mask."""

    texts: int
    length: int


def _split_into_runs(states: torch.Tensor, runs: Sequence[_Run]) -> Sequence[torch.Tensor]:
    """Split a matrix with a row per token into one matrix for each run."""
    return states.split([run.texts * run.length for run in runs])


class _PackedLayer:
    """One of BERT's layers, for a matrix that has a row for each token of many texts."""

    def __init__(self, layer: Any, heads: int, int8: bool) -> None:
        attention = layer.attention.self
        self.heads = heads
        self.query_key_value = _merge_linear([attention.query, attention.key, attention.value], int8)
        self.attention_output = _merge_linear([layer.attention.output.dense], int8)
        self.attention_norm = layer.attention.output.LayerNorm
        self.intermediate = _merge_linear([layer.intermediate.dense], int8)
        self.output = _merge_linear([layer.output.dense], int8)
        self.output_norm = layer.output.LayerNorm

    def _attend(self, hidden: torch.Tensor, runs: Sequence[_Run]) -> torch.Tensor:
        """Return the attention of each token to the tokens of its own text."""
        projected = self.query_key_value(hidden)
        results = []
        for run, states in zip(runs, _split_into_runs(projected, runs), strict=True):
            by_head = states.view(run.texts, run.length, 3, self.heads, -1)
            query, key, value = by_head.permute(2, 0, 3, 1, 4)
            attended = scaled_dot_product_attention(query, key, value)
            results.append(attended.transpose(1, 2).reshape(run.texts * run.length, -1))
        if len(results) == 1:  # this saves a copy
            return results[0]
        return torch.cat(results)

    def __call__(self, hidden: torch.Tensor, runs: Sequence[_Run]) -> torch.Tensor:
        hidden = self.attention_output.with_residual(self._attend(hidden, runs), hidden)
        hidden = _apply_norm(hidden, self.attention_norm)
        hidden = self.output.with_residual(self.intermediate.with_gelu(hidden), hidden)
        return _apply_norm(hidden, self.output_norm)


def can_pack(model: Any, int8: bool) -> bool:
    """Tell whether `PackedBert` can run this model here, in 8 bits or else in float32."""
    if type(model).__name__ != "BertModel":
        return False
    if not on_onednn(next(model.parameters())):
        return False
    if int8:
        return hasattr(torch.ops.onednn, "qlinear_pointwise")
    return True


class PackedBert:
    """A BERT sentence encoder that pools by the mean. It takes token ids, and pads none of them."""

    def __init__(self, model: Any, int8: bool) -> None:
        heads = model.config.num_attention_heads
        self.embeddings = model.embeddings
        self.layers = [_PackedLayer(layer, heads, int8) for layer in model.encoder.layer]

    def _embed_tokens(self, texts: Sequence[Sequence[int]], runs: Sequence[_Run]) -> torch.Tensor:
        """Return the first layer's input, with a row for each token of each text."""
        positions = torch.cat([torch.arange(run.length).repeat(run.texts) for run in runs])
        ids = torch.from_numpy(np.fromiter(chain.from_iterable(texts), np.int64))
        tables = self.embeddings
        hidden = tables.word_embeddings(ids) + tables.token_type_embeddings.weight[0]
        return _apply_norm(hidden + tables.position_embeddings(positions), tables.LayerNorm)

    @torch.inference_mode()
    def _mean_states(self, texts: Sequence[Sequence[int]]) -> torch.Tensor:
        """Return the mean of each text's last states. The texts must be sorted by length."""
        runs = [_Run(len(list(equally_long)), length) for length, equally_long in groupby(texts, key=len)]
        hidden = self._embed_tokens(texts, runs)
        for layer in self.layers:
            hidden = layer(hidden, runs)
        means = []
        for run, states in zip(runs, _split_into_runs(hidden, runs), strict=True):
            means.append(states.view(run.texts, run.length, -1).mean(dim=1))
        return torch.cat(means)

    def _run_groups(self, groups: list[list[Sequence[int]]]) -> list[torch.Tensor]:
        """Return each group's means. A thread takes whole groups, so that none waits for another."""
        threads = torch.get_num_threads()
        if threads == 1 or len(groups) < threads:
            return list(map(self._mean_states, groups))
        try:
            with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                return list(pool.map(self._mean_states, groups))
        finally:
            torch.set_num_threads(threads)

    def __call__(self, texts: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the mean of each text's last states, as a unit vector."""
        lengths = np.array([len(ids) for ids in texts])
        shortest_first = np.argsort(lengths, kind="stable")
        group_numbers = lengths[shortest_first].cumsum() // _TOKENS_AT_ONCE
        group_starts = np.flatnonzero(np.diff(group_numbers)) + 1
        groups = []
        for rows in np.split(shortest_first, group_starts):
            groups.append([texts[row] for row in rows])
        vectors = normalize(torch.cat(self._run_groups(groups))).numpy()
        return vectors[np.argsort(shortest_first)]
