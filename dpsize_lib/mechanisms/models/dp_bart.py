"""DP-BART-CLV (Igamberdiev and Habernal 2023): clip the encoder's output, add Gaussian noise, decode."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from dpsize_lib.config.base import Allowance, Count, Distinct, Positive, Range, Seed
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

_SHAPE_THE_ADAPTATION = {"model", "revision", "clip", "max_length", "chunks", "delta"}
"""Only a change to these settings of the mechanism trains its model again."""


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
        if not self.adapt:
            return {}
        return {"adapt": self.adapt}

    def adaptation(self) -> dict[str, Any] | None:
        if not self.adapt:
            return None
        return {
            "mechanism": self.model_dump(mode="json", include=_SHAPE_THE_ADAPTATION, exclude_none=True),
            "adapt": self.adapt.model_dump(mode="json", exclude_none=True),
            "fingerprint": fingerprint(self.adapt.file),
        }

    def with_built_inputs(self, word_lists: str | None, model: str | None) -> Self:
        if model:
            return self.model_copy(update={"adapt": None, "model": model, "revision": None})
        return self.model_copy(update={"adapt": None})

    def caution(self) -> str | None:
        is_adapted = Path(self.model, FINGERPRINTS).exists()
        if is_adapted:
            return None
        return "DP-BART writes unreadable text unless its model was adapted to the clipping and noise."

    @classmethod
    def known_as_noise(cls, model: str | None, budget: float | None) -> bool:
        return model == "facebook/bart-base" and budget is not None and budget <= 1500


def frame_chunks(
    chunks: Sequence[Sequence[int]], length: int, config: Any
) -> tuple["torch.Tensor", "torch.Tensor"]:
    """Return each chunk's ids between the start and end markers and padded to `length`, and their mask."""
    import torch

    ids = []
    mask = []
    for chunk in chunks:
        marked = [config.bos_token_id, *chunk, config.eos_token_id]
        padding = length - len(marked)
        ids.append(marked + [config.pad_token_id] * padding)
        mask.append([1] * len(marked) + [0] * padding)
    return torch.tensor(ids), torch.tensor(mask)


def _load_bart_config(settings: DPBartSettings) -> Any:
    """Return the model's configuration, and stop unless it is a BART with room for `max_length` tokens."""
    from transformers import AutoConfig

    with loading(settings.model):
        config = AutoConfig.from_pretrained(settings.model, revision=settings.revision)
    if config.model_type != "bart":
        raise DpsizeError(f"DP-BART needs a BART model, and '{settings.model}' is {config.model_type}.")
    if settings.max_length > config.max_position_embeddings:
        raise DpsizeError(
            f"max_length is {settings.max_length}, but '{settings.model}' takes at most "
            f"{config.max_position_embeddings} tokens."
        )
    return config


class DPBart(Truncating):
    """Rewrites in three steps: `encode`, `release` and `decode`. The decoder sees only the release."""

    def __init__(self, settings: DPBartSettings, budget: float | None, device: str = "auto") -> None:
        if settings.adapt:
            raise DpsizeError("'adapt' is carried out by a study. Give the folder that it wrote as 'model'.")
        self.settings: DPBartSettings = settings
        self.epsilon = budget or math.inf
        self.device = device
        self.shard_size = 2 * settings.batch_size
        self._batcher = Batcher(settings.batch_size, device)
        self.truncation = Truncation()
        config = _load_bart_config(settings)
        self.shape = (settings.chunks * settings.max_length, config.d_model)
        """This is the shape of the values that are released for one text."""
        low, high = settings.clip
        # Gaussian mechanisms compose exactly as one does on all their values, so chunks cost their root.
        self.sensitivity = (high - low) * math.sqrt(math.prod(self.shape))
        self.sigma = analytic_sigma(self.epsilon, settings.delta, self.sensitivity) if settings.noise else 0.0

    @cached_property
    def _model(self) -> "Seq2Seq":
        from dpsize_lib.mechanisms.models.generation.seq2seq import Seq2Seq

        return Seq2Seq(self.settings, self.device)

    def shared_among(self, count: int) -> "DPBart":
        """Return the mechanism for one of `count` pieces, with the noise that all of them together need."""
        delta = self.settings.delta
        part = copy(self)
        part._model = self._model
        part.sigma = analytic_sigma(self.epsilon, delta, self.sensitivity * math.sqrt(count))
        # `gaussian_epsilon` rounds down, and a stated loss must not be too small.
        part.epsilon = gaussian_epsilon(part.sigma / self.sensitivity, delta) * (1 + 1e-9)
        return part

    @property
    def _chunk_tokens(self) -> int:
        """Return how many of a text's tokens fit into one chunk, between the start and end markers."""
        return self.settings.max_length - 2

    def room(self) -> int:
        """Return the most tokens of a text that its chunks hold."""
        return self.settings.chunks * self._chunk_tokens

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

        text_ids = self._tokenize(texts, self.truncation)

        def rewrite_batch(rows: list[int]) -> list[str]:
            rng_state = rng.bit_generator.state
            try:
                states = self.encode([text_ids[row] for row in rows])
                return self.decode(self.release(states, rng))
            except torch.OutOfMemoryError:
                rng.bit_generator.state = rng_state  # smaller batches then give each text the same noise
                raise

        # All texts are padded to one length, so the batches keep the texts' order.
        return self._batcher.map(rewrite_batch, [0] * len(texts))

    def _tokenize(self, texts: Sequence[str], truncation: Truncation) -> list[list[int]]:
        """Return the tokens of each text that fit, and count the others in `truncation`."""
        return truncation.tokenize(self._model.tokenizer, texts, self.room())

    def encode(self, text_ids: Sequence[Sequence[int]]) -> "torch.Tensor":
        """Return the encoder's output for tokenized texts, with `max_length` positions for every chunk."""
        chunks = []
        for ids in text_ids:
            for start in range(0, self.room(), self._chunk_tokens):
                chunks.append(ids[start : start + self._chunk_tokens])
        framed_ids, mask = frame_chunks(chunks, self.settings.max_length, self._model.model.config)
        return self._model.encode(framed_ids, mask).view(-1, *self.shape)

    def release(self, states: "torch.Tensor", rng: np.random.Generator) -> "torch.Tensor":
        """Clip the states and add the noise, which is the private step.

        It is done in float64, because float32 would round a bound such as 0.1 outwards.
        """
        import torch

        noise = torch.from_numpy(rng.normal(scale=self.sigma, size=tuple(states.shape)))
        return states.double().clamp(*self.settings.clip) + noise.to(states.device)

    def decode(self, released: "torch.Tensor") -> list[str]:
        """Decode greedily from the released values alone. The decoder sees no ids, mask or length."""
        from dpsize_lib.neural.kernels import likeliest

        chunk_texts = self._model.decode(
            released.reshape(-1, self.settings.max_length, self.shape[1]),
            choose=lambda logits, _: likeliest(logits),
            max_new_tokens=self._chunk_tokens,
            forced=[self._model.model.config.bos_token_id],
        )
        rewrites = []
        for start in range(0, len(chunk_texts), self.settings.chunks):
            parts = chunk_texts[start : start + self.settings.chunks]
            rewrites.append(" ".join(part for part in parts if part))
        return rewrites

    def check_corpus(self, texts: Iterable[str], name: str) -> None:
        """Stop if the model was adapted on text that this corpus holds too."""
        check_adapted_model(self.settings.model, texts, name)

    def provenance(self) -> dict[str, Any]:
        return {
            "model_revision": self._model.revision,
            "decoding": "greedy after a forced start marker, no n-gram ban",
            **self.truncation.counts(),
        }
