"""The embed stage: one unit vector per text, computed once for all sizes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.disk.storage import read_embeddings, vector_column, vectors_of, write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.kernels import accelerate
from dpsize_lib.neural.models import loading, resolve_device, resolved_revision
from dpsize_lib.progress import Progress
from dpsize_lib.resume.pieces import Pieces, Shard, shard

__all__ = ["Encoder", "embed", "read_embeddings", "write_embeddings"]
SHARD_SIZE = 2048


class Encoder:
    def __init__(self, settings: EncoderSettings, device: str) -> None:
        from sentence_transformers import SentenceTransformer

        self.name, self.batcher = settings.model, Batcher(settings.batch_size)
        with loading(self.name):
            place = str(resolve_device(device))
            self.model = SentenceTransformer(self.name, revision=settings.revision, device=place).float()
        accelerate(self.model)
        self.was_cut = np.empty(0, dtype=bool)
        """For each text of the last call."""

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        self.was_cut = np.array([len(text) > READ_CHARACTERS for text in texts])
        texts = [text[:READ_CHARACTERS] for text in texts]

        def encode(rows: list[int]) -> Sequence[np.ndarray]:
            batch = [texts[row] for row in rows]
            return self.model.encode(
                batch, batch_size=len(batch), normalize_embeddings=True, show_progress_bar=False
            )

        # Batches of equally many tokens need no padding; characters are a poor guide to that in rewrites.
        lengths = list(map(len, texts))
        if callable(tokenizer := getattr(self.model, "tokenizer", None)):
            limit = self.model.max_seq_length or tokenizer.model_max_length
            counted = np.array([len(ids) for ids in tokenizer(texts, verbose=False)["input_ids"]])
            self.was_cut |= counted > limit
            lengths = [min(count, limit) for count in counted.tolist()]
        with torch.inference_mode():
            vectors = np.stack(self.batcher.map(encode, lengths))
        if not np.isfinite(vectors).all():
            raise DpsizeError(f"The encoder '{self.name}' produced NaN or infinite values.")
        return vectors


def _embed_shard(encoder: Encoder, texts: Sequence[str]) -> Shard:
    return pa.table({"vector": vector_column(encoder(texts))}), {"cut": encoder.was_cut.nonzero()[0].tolist()}


def embed(
    texts: pd.Series, settings: EncoderSettings, device: str, pieces: Pieces | None = None
) -> np.ndarray:
    return _embed(texts, settings, device, pieces)[0]


def _embed(
    texts: pd.Series, settings: EncoderSettings, device: str, pieces: Pieces | None
) -> tuple[np.ndarray, int]:
    """The vectors, and how many texts were cut."""
    encoder = Encoder(settings, device)
    # Equal texts get the very same vector, so that they tie when ranked.
    codes, distinct = pd.factorize(texts)
    shards, cut, progress = [], list[int](), Progress(len(distinct), "texts")
    for number, start in enumerate(range(0, len(distinct), SHARD_SIZE)):
        some = distinct[start : start + SHARD_SIZE].tolist()
        table, record = shard(pieces, number, partial(_embed_shard, encoder, some))
        shards.append(vectors_of(table["vector"]))
        cut += [start + row for row in record.get("cut", ())]
        progress.advance(len(some))
    vectors = np.concatenate(shards)
    shards.clear()
    return vectors[codes], int(np.isin(codes, cut).sum())


def write_embeddings(
    rows: pd.DataFrame,
    encoder: EncoderSettings,
    device: str,
    settings: dict[str, Any],
    path: Path,
    work: Path | None = None,
) -> None:
    vectors, cut = _embed(rows["text"], encoder, device, Pieces(work) if work else None)
    revision = resolved_revision(encoder.model, encoder.revision)
    record = {"settings": settings, "model_revision": revision, "truncated": cut}
    write_frame(pa.table({"id": rows["id"], "vector": vector_column(vectors)}), path, record)
