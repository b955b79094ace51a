"""One decoding step at a time, for a batch whose rows finish at different times.

The library's forward pass copies its whole cache at every step and whenever a row leaves. For T5 and BART,
the decoders here run the model's own layers on buffers that are filled in place. Any other architecture
goes through the library.
"""

from typing import Any, NamedTuple, Protocol

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers.modeling_outputs import BaseModelOutput


class Decoder(Protocol):
    """The state of a model in the middle of writing a batch."""

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        """Feed one token per row, and return the logits of the next."""

    def keep(self, rows: torch.Tensor) -> None:
        """Make row i the one that was row `rows[i]`, and drop the rest. Rows that stay in place cost nothing.

        `rows` is on the host.
        """


class LibraryDecoder:
    """The decoder of any encoder-decoder model, by the library's own forward pass and cache."""

    def __init__(self, model: Any, states: torch.Tensor, mask: torch.Tensor | None) -> None:
        self.model = model
        self.states = states
        self.mask = mask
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
        self.states = self.states[rows]
        if self.mask is not None:
            self.mask = self.mask[rows]
        self.cache.reorder_cache(rows)


class _KeysAndValues(NamedTuple):
    """What one layer attends to. Both have the shape (rows, heads, positions, width)."""

    keys: torch.Tensor
    values: torch.Tensor


class _BufferedDecoder:
    """The attention that T5 and BART share, on buffers that are allocated once for `steps` tokens.

    The buffers never shrink. The rows that are still being written are the first ones in each.
    """

    def __init__(self, model: Any, mask: torch.Tensor | None, steps: int, heads: int) -> None:
        self.model = model
        self.decoder = model.get_decoder()
        self.heads = heads
        self.steps = steps
        self.mask = None if mask is None else mask.bool()[:, None, None].clone()
        self.position = 0
        self.source: list[_KeysAndValues] = []
        """For each layer, these are the keys and values of the encoder's output."""
        self.past: list[_KeysAndValues] = []
        """For each layer, these are those of the tokens that were fed, filled up to `position`."""

    def _split_heads(self, projected: torch.Tensor) -> torch.Tensor:
        return projected.unflatten(2, (self.heads, -1)).transpose(1, 2).contiguous()

    def _add_layer(self, source_keys: torch.Tensor, source_values: torch.Tensor) -> None:
        """Store one layer's projections of the encoder's output, and allocate its buffers for the past."""
        keys = self._split_heads(source_keys)
        values = self._split_heads(source_values)
        self.source.append(_KeysAndValues(keys, values))
        past_keys = keys.new_empty(len(keys), self.heads, self.steps, keys.shape[3])
        past_values = values.new_empty(len(values), self.heads, self.steps, values.shape[3])
        self.past.append(_KeysAndValues(past_keys, past_values))

    def _attend(
        self,
        query: torch.Tensor,
        keys: torch.Tensor,
        values: torch.Tensor,
        mask: torch.Tensor | None,
        scale: float | None,
    ) -> torch.Tensor:
        rows = len(query)
        query = query.view(rows, self.heads, 1, -1)
        attended = scaled_dot_product_attention(
            query, keys[:rows], values[:rows], attn_mask=mask, scale=scale
        )
        return attended.reshape(rows, -1)

    def _attend_to_past(
        self,
        layer: int,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        bias: torch.Tensor | None = None,
        scale: float | None = None,
    ) -> torch.Tensor:
        """Store the newest token's key and value, and attend to all tokens up to and including it."""
        rows = len(query)
        keys = self.past[layer].keys[:, :, : self.position + 1]
        values = self.past[layer].values[:, :, : self.position + 1]
        keys[:rows, :, -1] = key.view(rows, self.heads, -1)
        values[:rows, :, -1] = value.view(rows, self.heads, -1)
        return self._attend(query, keys, values, bias, scale)

    def _attend_to_source(self, layer: int, query: torch.Tensor, scale: float | None = None) -> torch.Tensor:
        """Attend to the encoder's output."""
        mask = None if self.mask is None else self.mask[: len(query)]
        keys, values = self.source[layer]
        return self._attend(query, keys, values, mask, scale)

    def _filled_buffers(self) -> list[torch.Tensor]:
        """Return a view of all that is stored for each row."""
        buffers = []
        for keys, values in self.past:
            buffers.append(keys[:, :, : self.position])
            buffers.append(values[:, :, : self.position])
        for keys, values in self.source:
            buffers.append(keys)
            buffers.append(values)
        if self.mask is not None:
            buffers.append(self.mask)
        return buffers

    def keep(self, rows: torch.Tensor) -> None:
        has_moved = rows != torch.arange(len(rows), device=rows.device)
        new_places = has_moved.nonzero().flatten()
        old_places = rows[new_places]
        for buffer in self._filled_buffers():
            buffer[new_places] = buffer[old_places]


class T5Decoder(_BufferedDecoder):
    """T5's decoder, which norms before each sublayer, and adds a bias by position to unscaled attention."""

    def __init__(self, model: Any, states: torch.Tensor, mask: torch.Tensor | None, steps: int) -> None:
        super().__init__(model, mask, steps, model.config.num_heads)
        for block in self.decoder.block:
            cross_attention = block.layer[1].EncDecAttention
            self._add_layer(cross_attention.k(states), cross_attention.v(states))
        self.position_bias = self.decoder.block[0].layer[0].SelfAttention.compute_bias(steps, steps)

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        hidden = self.decoder.embed_tokens(tokens)
        bias = self.position_bias[:, :, self.position, None, : self.position + 1].contiguous()
        for layer, block in enumerate(self.decoder.block):
            self_sublayer, cross_sublayer, feed_forward = block.layer

            attention = self_sublayer.SelfAttention
            normed = self_sublayer.layer_norm(hidden)
            attended = self._attend_to_past(
                layer, attention.q(normed), attention.k(normed), attention.v(normed), bias, scale=1.0
            )
            hidden = hidden + attention.o(attended)

            attention = cross_sublayer.EncDecAttention
            normed = cross_sublayer.layer_norm(hidden)
            attended = self._attend_to_source(layer, attention.q(normed), scale=1.0)
            hidden = hidden + attention.o(attended)

            hidden = feed_forward(hidden)
        self.position += 1
        hidden = self.decoder.final_layer_norm(hidden)
        if self.model.config.scale_decoder_outputs:
            hidden = hidden * self.model.config.d_model**-0.5
        return self.model.lm_head(hidden)


class BartDecoder(_BufferedDecoder):
    """BART's decoder, which norms after each sublayer, and has an embedding for each position."""

    def __init__(self, model: Any, states: torch.Tensor, mask: torch.Tensor | None, steps: int) -> None:
        super().__init__(model, mask, steps, model.config.decoder_attention_heads)
        for block in self.decoder.layers:
            self._add_layer(block.encoder_attn.k_proj(states), block.encoder_attn.v_proj(states))
        self.logits_bias = model.final_logits_bias if model.final_logits_bias.any() else None

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        positions = self.decoder.embed_positions
        hidden = self.decoder.embed_tokens(tokens) + positions.weight[positions.offset + self.position]
        hidden = self.decoder.layernorm_embedding(hidden)
        for layer, block in enumerate(self.decoder.layers):
            attention = block.self_attn
            attended = self._attend_to_past(
                layer, attention.q_proj(hidden), attention.k_proj(hidden), attention.v_proj(hidden)
            )
            hidden = block.self_attn_layer_norm(hidden + attention.out_proj(attended))

            attention = block.encoder_attn
            attended = self._attend_to_source(layer, attention.q_proj(hidden))
            hidden = block.encoder_attn_layer_norm(hidden + attention.out_proj(attended))

            widened = block.activation_fn(block.fc1(hidden))
            hidden = block.final_layer_norm(hidden + block.fc2(widened))
        self.position += 1
        logits = self.model.lm_head(hidden)
        if self.logits_bias is not None:
            logits.add_(self.logits_bias)
        return logits


def decoder_for(model: Any, states: torch.Tensor, mask: torch.Tensor | None, steps: int) -> Decoder:
    """Return the quickest decoder for this model, with room for `steps` tokens after these encoder states."""
    if model.config.model_type == "t5":
        return T5Decoder(model, states, mask, steps)
    if model.config.model_type == "bart":
        return BartDecoder(model, states, mask, steps)
    return LibraryDecoder(model, states, mask)
