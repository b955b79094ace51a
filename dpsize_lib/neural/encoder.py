"""A sentence encoder: one unit vector per text."""

import hashlib
import logging
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.cutting import cut_into_pieces
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.neural.hub import loading, resolved_revision
from dpsize_lib.neural.kernels import accelerate
from dpsize_lib.neural.models import allow_padding, token_limit
from dpsize_lib.neural.packed import PackedBert, can_pack
from dpsize_lib.store.shared_vectors import SharedVectors

logger = logging.getLogger(__name__)
_PROBES = ["  The Committee met in Z\u00fcrich,\n and adjourned. ", "", "Once more. " * 20]
"""The texts on which a packed model must agree with the library."""
_FLOAT32_TOLERANCE = 1e-5
_INT8_TOLERANCE = 0.04
"""The tolerances bound the difference on any one coordinate."""


class _Reading(NamedTuple):
    """What the model reads of some texts."""

    texts: list[str]
    ids: list[list[int]]
    """The tokens of each text. The list is empty if the model has no tokenizer."""
    is_cut: np.ndarray
    """For each text, whether it goes on beyond that."""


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
        self._ignores_batch = self._rounds_alike_in_any_batch()
        batch_size = None if self._packed else settings.batch_size
        self._shared = SharedVectors([self.name, self.revision, settings.fast, device_name, batch_size])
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

    def _rounds_alike_in_any_batch(self) -> bool:
        """Tell whether a text gets the very same vector alone as among others."""
        if not self._packed:
            return False
        ids, _ = self._token_ids(_PROBES)
        alone = np.concatenate([self._packed([row]) for row in ids])
        return np.array_equal(self._packed(ids), alone)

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

    def _keys(self, reading: _Reading) -> list[str]:
        """Return the name under which jobs share each text's vector.

        If the batch shapes the rounding, only equal lists of texts are shared. Otherwise a result would
        depend on which job came first.
        """
        if self._ignores_batch:
            return [hashlib.blake2b(np.array(ids).data, digest_size=16).hexdigest() for ids in reading.ids]
        list_name = key_of(reading.texts)
        return [f"{list_name}-{row}" for row in range(len(reading.texts))]

    def _compute(self, reading: _Reading, rows: list[int]) -> np.ndarray:
        """Run the model on these rows of the reading."""
        if self._packed:
            return self._packed([reading.ids[row] for row in rows])

        def embed_batch(places: list[int]) -> Any:
            return self._embed_with_library([reading.texts[rows[place]] for place in places])

        # Batches of equally many tokens need no padding; characters are a poor guide to that in rewrites.
        measured = reading.ids or reading.texts
        return np.stack(self.batcher.map(embed_batch, [len(measured[row]) for row in rows]))

    def _read(self, texts: Sequence[str]) -> _Reading:
        """Return as much of each text's start as the model reads."""
        starts = [text[:READ_CHARACTERS] for text in texts]
        is_cut = np.array([len(text) > READ_CHARACTERS for text in texts])
        if not self._has_tokenizer:
            return _Reading(starts, [], is_cut)
        ids, too_many_tokens = self._token_ids(starts)
        return _Reading(starts, ids, is_cut | too_many_tokens)

    def _embed(self, reading: _Reading) -> np.ndarray:
        keys = self._keys(reading)
        row_of = {key: row for row, key in enumerate(keys)}
        vectors = self._shared.get(
            keys, lambda wanted: self._compute(reading, [row_of[key] for key in wanted])
        )
        if not np.isfinite(vectors).all():
            raise DpsizeError(f"The encoder '{self.name}' produced NaN or infinite values.")
        return vectors

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return a unit vector for each text, from as much of its start as the model reads."""
        reading = self._read(texts)
        self.was_cut = reading.is_cut
        return self._embed(reading)

    def _pieces(self, text: str) -> list[str]:
        return cut_into_pieces(text, lambda piece: self.count_tokens(piece) <= self.room)

    def whole(self, texts: Sequence[str]) -> np.ndarray:
        """Embed each text whole. A long one gets the mean of its pieces' vectors, weighted by length."""
        reading = self._read(texts)
        self.was_cut = reading.is_cut
        if not reading.is_cut.any():
            return self._embed(reading)
        pieces_by_text = []
        for text, is_cut in zip(reading.texts, reading.is_cut, strict=True):
            pieces_by_text.append(self._pieces(text) if is_cut else [text])
        piece_vectors = self._embed(self._read(list(chain.from_iterable(pieces_by_text))))
        ends = np.cumsum(list(map(len, pieces_by_text)))
        by_text = zip(pieces_by_text, np.split(piece_vectors, ends[:-1]), strict=True)
        return np.stack([_mean_of_pieces(pieces, vectors) for pieces, vectors in by_text])


def _mean_of_pieces(pieces: list[str], vectors: np.ndarray) -> np.ndarray:
    """Return the mean of the pieces' vectors, weighted by length, as a unit vector."""
    if len(pieces) == 1:
        return vectors[0]
    total = np.array([1 + len(piece) for piece in pieces]) @ vectors
    return (total / max(np.linalg.norm(total), 1e-12)).astype(np.float32)
