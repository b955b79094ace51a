"""The embed stage: one unit vector per text, computed once for all sizes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from dpsize_lib.batches import Batcher
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.kernels import accelerate
from dpsize_lib.models import loading, resolve_device, resolved_revision
from dpsize_lib.pieces import Pieces, Shard, shard
from dpsize_lib.progress import Progress
from dpsize_lib.storage import read_embeddings, vector_column, vectors_of, write_frame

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

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        def encode(rows: list[int]) -> Sequence[np.ndarray]:
            batch = [texts[row] for row in rows]
            return self.model.encode(
                batch, batch_size=len(batch), normalize_embeddings=True, show_progress_bar=False
            )

        # Batches of equally many tokens need no padding; characters are a poor guide to that in rewrites.
        lengths = list(map(len, texts))
        if callable(tokenizer := getattr(self.model, "tokenizer", None)):
            lengths = list(map(len, tokenizer(list(texts), truncation=True)["input_ids"]))
        with torch.inference_mode():
            vectors = np.stack(self.batcher.map(encode, lengths))
        if not np.isfinite(vectors).all():
            raise DpsizeError(f"The encoder '{self.name}' produced NaN or infinite values.")
        return vectors


def _embed_shard(encoder: Encoder, texts: Sequence[str]) -> Shard:
    return pa.table({"vector": vector_column(encoder(texts))}), {}


def embed(
    texts: pd.Series, settings: EncoderSettings, device: str, pieces: Pieces | None = None
) -> np.ndarray:
    encoder = Encoder(settings, device)
    # Equal texts get the very same vector, so that they tie when ranked.
    codes, distinct = pd.factorize(texts)
    shards, progress = [], Progress(len(distinct), "texts")
    for number, start in enumerate(range(0, len(distinct), SHARD_SIZE)):
        some = distinct[start : start + SHARD_SIZE].tolist()
        shards.append(vectors_of(shard(pieces, number, partial(_embed_shard, encoder, some))[0]["vector"]))
        progress.advance(len(some))
    vectors = np.concatenate(shards)
    shards.clear()
    return vectors[codes]


def write_embeddings(
    rows: pd.DataFrame,
    encoder: EncoderSettings,
    device: str,
    settings: dict[str, Any],
    path: Path,
    work: Path | None = None,
) -> None:
    vectors = embed(rows["text"], encoder, device, Pieces(work) if work else None)
    record = {"settings": settings, "model_revision": resolved_revision(encoder.model, encoder.revision)}
    write_frame(pa.table({"id": rows["id"], "vector": vector_column(vectors)}), path, record)
