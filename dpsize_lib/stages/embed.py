"""The embed stage: one unit vector per text, computed once for all sizes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.disk.storage import read_embeddings, vector_column, vectors_of, write_frame
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.neural.encoder import Encoder
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.store.checkpoints import Checkpoints, Shard, shard

__all__ = ["Encoder", "embed", "read_embeddings", "write_embeddings"]
SHARD_SIZE = 2048


def _embed_shard(encoder: Encoder, texts: Sequence[str], whole: bool) -> Shard:
    vectors = encoder.whole(texts) if whole else encoder(texts)
    return pa.table({"vector": vector_column(vectors)}), {"cut": encoder.was_cut.nonzero()[0].tolist()}


def embed(
    texts: pd.Series, settings: EncoderSettings, device: str, pieces: Checkpoints | None = None
) -> np.ndarray:
    return _embed(texts, settings, device, pieces, whole=True)[0]


def _embed(
    texts: pd.Series, settings: EncoderSettings, device: str, pieces: Checkpoints | None, whole: bool
) -> tuple[np.ndarray, int, str]:
    """The vectors, how many texts were longer than the encoder's limit, and the encoder's revision."""
    encoder = Encoder(settings, device)
    # Equal texts get the very same vector, so that they tie when ranked.
    codes, distinct = pd.factorize(texts)
    shards, cut, progress = [], list[int](), Progress(len(distinct), "texts")
    for number, start in enumerate(range(0, len(distinct), SHARD_SIZE)):
        some = distinct[start : start + SHARD_SIZE].tolist()
        table, record = shard(pieces, number, partial(_embed_shard, encoder, some, whole))
        shards.append(vectors_of(table["vector"]))
        cut += [start + row for row in record.get("cut", ())]
        progress.advance(len(some))
    vectors = np.concatenate(shards)
    shards.clear()
    return vectors[codes], int(np.isin(codes, cut).sum()), encoder.revision


def write_embeddings(
    rows: pd.DataFrame,
    encoder: EncoderSettings,
    device: str,
    settings: dict[str, Any],
    path: Path,
    work: Path | None = None,
    whole: bool = True,
) -> None:
    checkpoints = Checkpoints(work) if work else None
    vectors, long, revision = _embed(rows["text"], encoder, device, checkpoints, whole)
    beyond = int((rows["text"].str.len() > READ_CHARACTERS).sum())
    counts = {"truncated": beyond, "in_pieces": long} if whole else {"truncated": long}
    record = {"settings": settings, "model_revision": revision, **counts}
    write_frame(pa.table({"id": rows["id"], "vector": vector_column(vectors)}), path, record)
