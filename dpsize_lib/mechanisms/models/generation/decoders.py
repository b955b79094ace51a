"""One decoding step at a time, for a batch whose rows finish at different times.

The library's forward pass copies its whole cache at every step and whenever a row leaves. For T5 and BART,
the decoders here run the model's own layers on buffers that are filled in place. Any other architecture
goes through the library.
"""

from typing import Any, Protocol

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers.modeling_outputs import BaseModelOutput


class Decoder(Protocol):
    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        """Feed one token per row, and return the logits of the next."""

    def keep(self, rows: torch.Tensor) -> None:
        """From now on, row i is the one that was row `rows[i]`. Rows that stay in place cost nothing.

        `rows` is on the host.
        """


class LibraryDecoder:
    def __init__(self, model: Any, states: torch.Tensor, mask: torch.Tensor | None, steps: int) -> None:
        self.model, self.states, self.mask = model, states, mask
        self.cache: Any = None

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        output = self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.states),
            attention_mask=self.mask,
            decoder_input_ids=tokens[:, None],
            cache=self.cache,
            use_cache=True,
        )
        self.cache = output.cache
        return output.logits[:, -1]

    def keep(self, rows: torch.Tensor) -> None:
        self.states, self.mask = self.states[rows], None if self.mask is None else self.mask[rows]
        self.cache.batch_select_indices(rows)


class _BufferedDecoder:
    def __init__(self, model: Any, mask: torch.Tensor | None, steps: int, heads: int) -> None:
        self.model, self.decoder, self.heads, self.steps = model, model.get_decoder(), heads, steps
        self.mask = None if mask is None else mask.bool()[:, None, None].clone()
        self.position = 0
        self.source: list[torch.Tensor] = []
        """Keys and values of the encoder's output, layer by layer, as (rows, heads, positions, width)."""
        self.past: list[torch.Tensor] = []

    def _add_layer(self, keys: torch.Tensor, values: torch.Tensor) -> None:
        for projected in (keys, values):
            split = projected.unflatten(2, (self.heads, -1)).transpose(1, 2).contiguous()
            self.source.append(split)
            self.past.append(split.new_empty(len(split), self.heads, self.steps, split.shape[3]))

    def _attend(
        self, query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, **how: Any
    ) -> torch.Tensor:
        rows = len(query)
        query = query.view(rows, self.heads, 1, -1)
        return scaled_dot_product_attention(query, keys[:rows], values[:rows], **how).reshape(rows, -1)

    def _to_past(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, **how: Any
    ) -> torch.Tensor:
        keys, values = (buffer[:, :, : self.position + 1] for buffer in self.past[2 * layer : 2 * layer + 2])
        for buffer, new in ((keys, key), (values, value)):
            buffer[: len(new), :, -1] = new.view(len(new), self.heads, -1)
        return self._attend(query, keys, values, **how)

    def _to_source(self, layer: int, query: torch.Tensor, **how: Any) -> torch.Tensor:
        mask = None if self.mask is None else self.mask[: len(query)]
        return self._attend(query, *self.source[2 * layer : 2 * layer + 2], attn_mask=mask, **how)

    def keep(self, rows: torch.Tensor) -> None:
        holes = (rows != torch.arange(len(rows), device=rows.device)).nonzero().flatten()
        filled = [buffer[:, :, : self.position] for buffer in self.past]
        moved = rows[holes]
        for buffer in [*filled, *self.source, *([] if self.mask is None else [self.mask])]:
            buffer[holes] = buffer[moved]


class T5Decoder(_BufferedDecoder):
    def __init__(self, model: Any, states: torch.Tensor, mask: torch.Tensor | None, steps: int) -> None:
        super().__init__(model, mask, steps, model.config.num_heads)
        for block in self.decoder.block:
            cross = block.layer[1].EncDecAttention
            self._add_layer(cross.k(states), cross.v(states))
        self.bias = self.decoder.block[0].layer[0].SelfAttention.compute_bias(steps, steps)

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        hidden = self.decoder.embed_tokens(tokens)
        bias = self.bias[:, :, self.position, None, : self.position + 1].contiguous()
        for layer, block in enumerate(self.decoder.block):
            first, second, feed_forward = block.layer
            own, normed = first.SelfAttention, first.layer_norm(hidden)
            projected = own.q(normed), own.k(normed), own.v(normed)
            hidden = hidden + own.o(self._to_past(layer, *projected, attn_mask=bias, scale=1.0))
            cross = second.EncDecAttention
            hidden = hidden + cross.o(self._to_source(layer, cross.q(second.layer_norm(hidden)), scale=1.0))
            hidden = feed_forward(hidden)
        self.position += 1
        hidden = self.decoder.final_layer_norm(hidden)
        if self.model.config.scale_decoder_outputs:
            hidden = hidden * self.model.config.d_model**-0.5
        return self.model.lm_head(hidden)


class BartDecoder(_BufferedDecoder):
    def __init__(self, model: Any, states: torch.Tensor, mask: torch.Tensor | None, steps: int) -> None:
        super().__init__(model, mask, steps, model.config.decoder_attention_heads)
        for block in self.decoder.layers:
            self._add_layer(block.encoder_attn.k_proj(states), block.encoder_attn.v_proj(states))
        self.bias = model.final_logits_bias if model.final_logits_bias.any() else None

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        positions = self.decoder.embed_positions
        hidden = self.decoder.embed_tokens(tokens) + positions.weight[positions.offset + self.position]
        hidden = self.decoder.layernorm_embedding(hidden)
        for layer, block in enumerate(self.decoder.layers):
            own, cross = block.self_attn, block.encoder_attn
            attended = self._to_past(layer, own.q_proj(hidden), own.k_proj(hidden), own.v_proj(hidden))
            hidden = block.self_attn_layer_norm(hidden + own.out_proj(attended))
            attended = self._to_source(layer, cross.q_proj(hidden))
            hidden = block.encoder_attn_layer_norm(hidden + cross.out_proj(attended))
            hidden = block.final_layer_norm(hidden + block.fc2(block.activation_fn(block.fc1(hidden))))
        self.position += 1
        logits = self.model.lm_head(hidden)
        return logits if self.bias is None else logits.add_(self.bias)


def decoder_for(model: Any, states: torch.Tensor, mask: torch.Tensor | None, steps: int) -> Decoder:
    kinds: dict[str, Any] = {"t5": T5Decoder, "bart": BartDecoder}
    return kinds.get(model.config.model_type, LibraryDecoder)(model, states, mask, steps)
