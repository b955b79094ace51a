"""DP-BART-CLV (Igamberdiev and Habernal 2023): clip the encoder's output, add Gaussian noise, decode."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from dpsize_lib.config.base import (
    Allowance,
    Count,
    Distinct,
    Positive,
    Range,
    Seed,
)
from dpsize_lib.config.datasets import PublicText
from dpsize_lib.corpora.public_text import FINGERPRINTS, check_adapted_model
from dpsize_lib.disk.checksums import fingerprint
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import NO_NOISE, Guarantee
from dpsize_lib.mechanisms.models.gaussian import analytic_sigma, gaussian_epsilon
from dpsize_lib.mechanisms.models.truncation import Truncating, Truncation
from dpsize_lib.mechanisms.settings import GenerativeSettings
from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.hub import loading

if TYPE_CHECKING:
    import torch

    from dpsize_lib.mechanisms.models.generation.seq2seq import Seq2Seq


class AdaptationSettings(PublicText):
    """Training BART to reconstruct public text through the clipping and the noise."""

    budgets: Distinct[Positive] = Field(default=[500.0, 1000.0, 1500.0])
    """The budgets whose noise the model trains on. One model serves all of the mechanism's own."""
    steps: Count = 20_000
    batch_size: Count = 16
    learning_rate: Positive = 3e-4
    seed: Seed = 0


class DPBartSettings(GenerativeSettings):
    type: Literal["dp_bart"] = "dp_bart"
    model: str = "facebook/bart-base"
    budgets: Distinct[Positive] = Field(default=[500.0, 1000.0, 1500.0])
    """Epsilon per document."""
    delta: Annotated[float, Field(gt=0, lt=1)] = 1e-5
    clip: Range = (-0.1, 0.1)
    """The range of each encoder value."""
    max_length: Annotated[int, Field(ge=3)] = 20
    """Every text is padded or cut to this many tokens, the start and end markers included."""
    chunks: Count = 1
    """Rewrite this many chunks of `max_length` tokens, which share the budget, whatever the text's length."""
    adapt: AdaptationSettings | None = None
    """If set, a study first adapts `model` and rewrites with the result."""

    allowance = Allowance(8000, 2, 20, 0.5)
    noise_advice = "DP-BART does this until its model is adapted; see the setting 'adapt'."

    def create(self, budget: float | None, device: str) -> "DPBart":
        return DPBart(self, budget, device)

    def public_texts(self) -> dict[str, PublicText]:
        return {"adapt": self.adapt} if self.adapt else {}

    def adaptation(self) -> dict[str, Any] | None:
        if not self.adapt:
            return None
        shaping = {"model", "revision", "clip", "max_length", "chunks", "delta"}
        return {
            "mechanism": self.model_dump(mode="json", include=shaping, exclude_none=True),
            "adapt": self.adapt.model_dump(mode="json", exclude_none=True),
            "fingerprint": fingerprint(self.adapt.file),
        }

    def given(self, word_lists: str | None, model: str | None) -> Self:
        adapted = {"model": model, "revision": None} if model else {}
        return self.model_copy(update={"adapt": None, **adapted})

    def caution(self) -> str | None:
        if Path(self.model, FINGERPRINTS).exists():
            return None
        return "DP-BART writes unreadable text unless its model was adapted to the clipping and noise."

    @classmethod
    def known_as_noise(cls, model: str | None, budget: float | None) -> bool:
        return model == "facebook/bart-base" and budget is not None and budget <= 1500


def framed(
    pieces: Sequence[Sequence[int]], length: int, config: Any
) -> tuple["torch.Tensor", "torch.Tensor"]:
    """Token ids between the start and end markers and padded to `length`, and their mask."""
    import torch

    rows = [[config.bos_token_id, *piece, config.eos_token_id] for piece in pieces]
    ids = torch.tensor([row + [config.pad_token_id] * (length - len(row)) for row in rows])
    return ids, (torch.arange(length) < torch.tensor([len(row) for row in rows])[:, None]).long()


class DPBart(Truncating):
    def __init__(self, settings: DPBartSettings, budget: float | None, device: str = "auto") -> None:
        from transformers import AutoConfig

        if settings.adapt:
            raise DpsizeError("'adapt' is carried out by a study. Give the folder that it wrote as 'model'.")
        self.settings: DPBartSettings = settings
        self.epsilon, self.device = budget or math.inf, device
        self.shard_size = 2 * settings.batch_size
        self._batcher = Batcher(settings.batch_size, device)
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
    def _model(self) -> "Seq2Seq":
        from dpsize_lib.mechanisms.models.generation.seq2seq import Seq2Seq

        return Seq2Seq(self.settings, self.device)

    def shared_among(self, count: int) -> "DPBart":
        part = copy(self)
        part._model = self._model
        part.sigma = analytic_sigma(self.epsilon, self.settings.delta, self.sensitivity * math.sqrt(count))
        part.epsilon = gaussian_epsilon(part.sigma / self.sensitivity, self.settings.delta) * (1 + 1e-9)
        return part

    def room(self) -> int:
        return self.settings.chunks * (self.settings.max_length - 2)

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
        import torch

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
        return cut.token_ids(self._model.tokenizer, texts, self.room())

    def encode(self, texts: Sequence[str]) -> "torch.Tensor":
        """The encoder's output, `max_length` positions for every chunk of every text."""
        return self._encode(self._tokenize(texts, Truncation()))

    def _encode(self, texts: Sequence[Sequence[int]]) -> "torch.Tensor":
        length = self.settings.max_length
        starts = range(0, self.settings.chunks * (length - 2), length - 2)
        pieces = [ids[start : start + length - 2] for ids in texts for start in starts]
        return self._model.encode(*framed(pieces, length, self._model.model.config)).view(-1, *self.shape)

    def release(self, states: "torch.Tensor", rng: np.random.Generator) -> "torch.Tensor":
        """The private step. In float64, because float32 would round a bound such as 0.1 outwards."""
        import torch

        noise = torch.from_numpy(rng.normal(scale=self.sigma, size=tuple(states.shape)))
        return states.double().clamp(*self.settings.clip) + noise.to(states.device)

    def decode(self, released: "torch.Tensor") -> list[str]:
        """Greedy decoding that sees the released values alone: no ids, mask or length."""
        from dpsize_lib.neural.kernels import likeliest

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

    def check_corpus(self, texts: Iterable[str], name: str) -> None:
        check_adapted_model(self.settings.model, texts, name)

    def provenance(self) -> dict[str, Any]:
        return {
            "model_revision": self._model.revision,
            "decoding": "greedy after a forced start marker, no n-gram ban",
            **self.cut.counts(),
        }
