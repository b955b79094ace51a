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
from dpsize_lib.neural.kernels import accelerate
from dpsize_lib.neural.models import allow_padding, loading, resolve_device, resolved_revision, token_limit
from dpsize_lib.neural.packed import PackedBert, can_pack

logger = logging.getLogger(__name__)
_PROBES = ["  The Committee met in Z\u00fcrich,\n and adjourned. ", "", "Once more. " * 20]
_TOLERANCES = {False: 1e-5, True: 0.04}
"""On a coordinate, in float32 and in 8 bits."""


class Encoder:
    def __init__(self, settings: EncoderSettings, device: str) -> None:
        from sentence_transformers import SentenceTransformer

        self.name, self.batcher = settings.model, Batcher(settings.batch_size, device)
        with loading(self.name):
            place = str(resolve_device(device))
            self.model = SentenceTransformer(self.name, revision=settings.revision, device=place).float()
        if (inner := self.model.transformers_model) is not None:
            allow_padding(inner, self.model.tokenizer)
            limit = token_limit(inner, self.model.tokenizer)
            self.model.max_seq_length = min(self.model.max_seq_length or limit, limit)
        self._packed = self._packed_model(settings)
        accelerate(self.model)
        self.revision = resolved_revision(self.name, settings.revision)
        self.was_cut = np.empty(0, dtype=bool)
        """For each text of the last call."""

    def _packed_model(self, settings: EncoderSettings) -> PackedBert | None:
        """If it gives this model's vectors. Batches of one are asked for to keep texts apart, and stay so."""
        inner, packed = self.model.transformers_model, None
        if settings.batch_size > 1 and can_pack(inner, settings.fast):
            packed, wanted = PackedBert(inner, settings.fast), self._by_library(_PROBES)
            found = packed(self._token_ids(_PROBES)[0])
            if found.shape != wanted.shape or abs(found - wanted).max() > _TOLERANCES[settings.fast]:
                packed = None
        if settings.fast and not packed:
            logger.warning(f"'fast' does not apply to '{self.name}' on this device, so it runs in float32.")
        return packed

    @cached_property
    def room(self) -> int:
        """The most tokens of a text that it reads, beside its markers."""
        if not callable(tokenizer := getattr(self.model, "tokenizer", None)):
            return READ_CHARACTERS
        return (self.model.max_seq_length or tokenizer.model_max_length) - len(tokenizer("")["input_ids"])

    def count_tokens(self, text: str) -> int:
        if not callable(tokenizer := getattr(self.model, "tokenizer", None)):
            return len(text.split())
        return len(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _token_ids(self, texts: Sequence[str]) -> tuple[list[list[int]], list[bool]]:
        """Cut before the end marker, and whether each was."""
        limit = self.model.max_seq_length or self.model.tokenizer.model_max_length
        whole = self.model.tokenizer(list(texts), verbose=False)["input_ids"]
        cut = [len(ids) > limit for ids in whole]
        return [
            ids[: limit - 1] + ids[-1:] if long else ids for ids, long in zip(whole, cut, strict=True)
        ], cut

    @torch.inference_mode()
    def _by_library(self, texts: Sequence[str]) -> Any:
        return self.model.encode(
            list(texts), batch_size=len(texts), normalize_embeddings=True, show_progress_bar=False
        )

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        self.was_cut = np.array([len(text) > READ_CHARACTERS for text in texts])
        texts = [text[:READ_CHARACTERS] for text in texts]
        # Batches of equally many tokens need no padding; characters are a poor guide to that in rewrites.
        lengths = list(map(len, texts))
        if callable(getattr(self.model, "tokenizer", None)):
            ids, cut = self._token_ids(texts)
            self.was_cut |= cut
            lengths = list(map(len, ids))
        if self._packed:
            vectors = self._packed(ids)
        else:
            vectors = np.stack(
                self.batcher.map(lambda rows: self._by_library([texts[row] for row in rows]), lengths)
            )
        if not np.isfinite(vectors).all():
            raise DpsizeError(f"The encoder '{self.name}' produced NaN or infinite values.")
        return vectors

    def whole(self, texts: Sequence[str]) -> np.ndarray:
        """Embed each text whole. A long one gets the mean of its pieces' vectors, weighted by length."""
        vectors = self(texts)
        long = self.was_cut
        for row in np.flatnonzero(long).tolist():
            pieces = cut_into_pieces(
                texts[row][:READ_CHARACTERS], lambda piece: self.count_tokens(piece) <= self.room
            )
            total = np.array([1 + len(piece) for piece in pieces]) @ self(pieces)
            vectors[row] = total / max(np.linalg.norm(total), 1e-12)
        self.was_cut = long
        return vectors
