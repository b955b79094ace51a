"""A sentence encoder: one unit vector per text."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.cutting import cut_into_pieces
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.neural.hub import loading, resolved_revision
from dpsize_lib.neural.kernels import accelerate
from dpsize_lib.neural.models import allow_padding, token_limit
from dpsize_lib.neural.packed import PackedBert, can_pack

logger = logging.getLogger(__name__)
_PROBES = ["  The Committee met in Z\u00fcrich,\n and adjourned. ", "", "Once more. " * 20]
"""The texts on which a packed model must agree with the library."""
_FLOAT32_TOLERANCE = 1e-5
_INT8_TOLERANCE = 0.04
"""The tolerances bound the difference on any one coordinate."""


class Encoder:
    """A sentence-transformers model, which runs as a `PackedBert` where that gives the same vectors."""

    def __init__(self, settings: EncoderSettings, device: str) -> None:
        from sentence_transformers import SentenceTransformer

        self.name = settings.model
        self.batcher = Batcher(settings.batch_size, device)
        with loading(self.name):
            device_name = str(resolve_device(device))
            model = SentenceTransformer(self.name, revision=settings.revision, device=device_name)
            self.model = model.float()
        transformer = self.model.transformers_model
        if transformer is not None:
            allow_padding(transformer, self.model.tokenizer)
            limit = token_limit(transformer, self.model.tokenizer)
            self.model.max_seq_length = min(self.model.max_seq_length or limit, limit)
        self._packed = self._packed_model(settings)
        if settings.fast and not self._packed:
            logger.warning(f"'fast' does not apply to '{self.name}' on this device, so it runs in float32.")
        accelerate(self.model)
        self.revision = resolved_revision(self.name, settings.revision)
        self.was_cut = np.empty(0, dtype=bool)
        """For each text of the last call, whether it was too long to be read at once."""

    def _packed_model(self, settings: EncoderSettings) -> PackedBert | None:
        """Return the model in packed form, or None unless that gives this model's vectors."""
        if settings.batch_size == 1:  # users ask for this to keep texts apart, and packing would join them
            return None
        transformer = self.model.transformers_model
        if not can_pack(transformer, settings.fast):
            return None
        packed = PackedBert(transformer, settings.fast)
        library_vectors = self._embed_with_library(_PROBES)
        probe_ids, _ = self._token_ids(_PROBES)
        packed_vectors = packed(probe_ids)
        if packed_vectors.shape != library_vectors.shape:
            return None
        tolerance = _INT8_TOLERANCE if settings.fast else _FLOAT32_TOLERANCE
        if abs(packed_vectors - library_vectors).max() > tolerance:
            return None
        return packed

    @property
    def _has_tokenizer(self) -> bool:
        """Tell whether the model has a tokenizer that can be called as those of transformers can."""
        return callable(getattr(self.model, "tokenizer", None))

    @property
    def _token_limit(self) -> int:
        """Return the most tokens that the model reads, its markers included."""
        return self.model.max_seq_length or self.model.tokenizer.model_max_length

    @cached_property
    def room(self) -> int:
        """Return the most tokens of a text that the model reads, beside its markers."""
        if not self._has_tokenizer:
            return READ_CHARACTERS
        markers = self.model.tokenizer("")["input_ids"]
        return self._token_limit - len(markers)

    def count_tokens(self, text: str) -> int:
        """Count the text's tokens without markers, or its words if the model has no tokenizer."""
        if not self._has_tokenizer:
            return len(text.split())
        return len(self.model.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _token_ids(self, texts: Sequence[str]) -> tuple[list[list[int]], list[bool]]:
        """Return each text's ids within the limit, and whether it was cut. The end marker always stays."""
        limit = self._token_limit
        kept_ids = []
        was_cut = []
        for ids in self.model.tokenizer(list(texts), verbose=False)["input_ids"]:
            too_long = len(ids) > limit
            if too_long:
                ids = ids[: limit - 1] + ids[-1:]
            kept_ids.append(ids)
            was_cut.append(too_long)
        return kept_ids, was_cut

    @torch.inference_mode()
    def _embed_with_library(self, texts: Sequence[str]) -> Any:
        """Return the vectors that sentence-transformers gives for these texts as one batch."""
        return self.model.encode(
            list(texts), batch_size=len(texts), normalize_embeddings=True, show_progress_bar=False
        )

    def _embed_in_batches(self, texts: Sequence[str], lengths: Sequence[int]) -> np.ndarray:
        def embed_batch(rows: list[int]) -> Any:
            return self._embed_with_library([texts[row] for row in rows])

        return np.stack(self.batcher.map(embed_batch, lengths))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return a unit vector for each text, from as much of its start as the model reads."""
        self.was_cut = np.array([len(text) > READ_CHARACTERS for text in texts])
        texts = [text[:READ_CHARACTERS] for text in texts]
        if self._has_tokenizer:
            # Batches of equally many tokens need no padding; characters are a poor guide to that in rewrites.
            ids, too_many_tokens = self._token_ids(texts)
            self.was_cut |= too_many_tokens
            lengths = [len(text_ids) for text_ids in ids]
        else:
            lengths = [len(text) for text in texts]
        vectors = self._packed(ids) if self._packed else self._embed_in_batches(texts, lengths)
        if not np.isfinite(vectors).all():
            raise DpsizeError(f"The encoder '{self.name}' produced NaN or infinite values.")
        return vectors

    def _embed_in_pieces(self, text: str) -> np.ndarray:
        """Return the mean of the vectors of the text's pieces, weighted by length, as a unit vector."""
        pieces = cut_into_pieces(text[:READ_CHARACTERS], lambda piece: self.count_tokens(piece) <= self.room)
        weights = np.array([1 + len(piece) for piece in pieces])
        total = weights @ self(pieces)
        return total / max(np.linalg.norm(total), 1e-12)

    def whole(self, texts: Sequence[str]) -> np.ndarray:
        """Embed each text whole. A long one gets the mean of its pieces' vectors, weighted by length."""
        vectors = self(texts)
        too_long = self.was_cut
        for row in np.flatnonzero(too_long).tolist():
            vectors[row] = self._embed_in_pieces(texts[row])
        self.was_cut = too_long  # embedding the pieces has replaced it
        return vectors
