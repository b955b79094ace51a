"""DP-BART-CLV (Igamberdiev and Habernal 2023): clip the encoder's output, add Gaussian noise, decode."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig

from dpsize_lib.config.mechanisms import DPBartSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.gaussian import analytic_sigma
from dpsize_lib.mechanisms.generation.seq2seq import Seq2Seq
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.truncation import Truncating, Truncation
from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.kernels import likeliest
from dpsize_lib.neural.models import loading


def framed(pieces: Sequence[Sequence[int]], length: int, config: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids between the start and end markers and padded to `length`, and their mask."""
    rows = [[config.bos_token_id, *piece, config.eos_token_id] for piece in pieces]
    ids = torch.tensor([row + [config.pad_token_id] * (length - len(row)) for row in rows])
    return ids, (torch.arange(length) < torch.tensor([len(row) for row in rows])[:, None]).long()


class DPBart(Truncating):
    def __init__(self, settings: DPBartSettings, budget: float | None, device: str = "auto") -> None:
        if settings.adapt:
            raise DpsizeError("'adapt' is carried out by a study. Give the folder that it wrote as 'model'.")
        self.settings, self.epsilon, self.device = settings, budget or math.inf, device
        self.shard_size = 2 * settings.batch_size
        self._batcher = Batcher(settings.batch_size)
        self.cut = Truncation()
        with loading(settings.model):
            config = AutoConfig.from_pretrained(settings.model, revision=settings.revision)
        if config.model_type != "bart":
            raise DpsizeError(f"DP-BART needs a BART model, and '{settings.model}' is {config.model_type}.")
        if settings.max_length > config.max_position_embeddings:
            raise DpsizeError(
                f"max_length is {settings.max_length}, but '{settings.model}' takes at most "
                f"{config.max_position_embeddings} tokens."
            )
        self.shape = (settings.chunks * settings.max_length, config.d_model)
        """Of the values that are released for one text."""
        low, high = settings.clip
        # Gaussian mechanisms compose exactly as one does on all their values, so chunks cost their root.
        self.sensitivity = (high - low) * math.sqrt(math.prod(self.shape))
        self.sigma = analytic_sigma(self.epsilon, settings.delta, self.sensitivity) if settings.noise else 0.0

    @cached_property
    def _model(self) -> Seq2Seq:
        return Seq2Seq(self.settings, self.device)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        return Guarantee(
            notion="approximate",
            unit="document",
            epsilon=self.epsilon,
            delta=self.settings.delta,
            epsilon_per_document=self.epsilon,
            parameters={
                "sigma": self.sigma,
                "l2_sensitivity": self.sensitivity,
                "max_length": self.settings.max_length,
                "chunks": self.settings.chunks,
            },
            # The bound per document is all there is: one token can move every value.
            epsilon_per_token=self.epsilon,
        )

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        ids = self._tokenize(texts, self.cut)

        def rewrite_batch(rows: list[int]) -> list[str]:
            before = rng.bit_generator.state
            try:
                return self.decode(self.release(self._encode([ids[row] for row in rows]), rng))
            except torch.OutOfMemoryError:
                rng.bit_generator.state = before  # smaller batches then give each text the same noise
                raise

        return self._batcher.map(rewrite_batch, [0] * len(texts))

    def _tokenize(self, texts: Sequence[str], cut: Truncation) -> list[list[int]]:
        return cut.token_ids(
            self._model.tokenizer, texts, self.settings.chunks * (self.settings.max_length - 2)
        )

    def encode(self, texts: Sequence[str]) -> torch.Tensor:
        """The encoder's output, `max_length` positions for every chunk of every text."""
        return self._encode(self._tokenize(texts, Truncation()))

    def _encode(self, texts: Sequence[Sequence[int]]) -> torch.Tensor:
        length = self.settings.max_length
        starts = range(0, self.settings.chunks * (length - 2), length - 2)
        pieces = [ids[start : start + length - 2] for ids in texts for start in starts]
        return self._model.encode(*framed(pieces, length, self._model.model.config)).view(-1, *self.shape)

    def release(self, states: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
        """The private step. In float64, because float32 would round a bound such as 0.1 outwards."""
        noise = torch.from_numpy(rng.normal(scale=self.sigma, size=tuple(states.shape)))
        return states.double().clamp(*self.settings.clip) + noise.to(states.device)

    def decode(self, released: torch.Tensor) -> list[str]:
        """Greedy decoding that sees the released values alone: no ids, mask or length."""
        length, chunks = self.settings.max_length, self.settings.chunks
        pieces = self._model.decode(
            released.reshape(-1, length, self.shape[1]),
            mask=None,
            choose=lambda logits, _: likeliest(logits),
            max_new_tokens=length - 2,
            forced=[self._model.model.config.bos_token_id],
        )
        starts = range(0, len(pieces), chunks)
        return [" ".join(filter(None, pieces[start : start + chunks])) for start in starts]

    def provenance(self) -> dict[str, Any]:
        return {
            "model_revision": self._model.revision,
            "decoding": "greedy after a forced start marker, no n-gram ban",
            **self.cut.counts(),
        }
