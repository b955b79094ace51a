"""The embed stage: one unit vector per text, computed once for all sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.disk.storage import vector_column, vectors_of, write_frame
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.neural.encoder import Encoder
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.store.checkpoints import Checkpoints, Shard, load_or_make_shard

SHARD_SIZE = 2048


@dataclass(frozen=True)
class Embedded:
    """The vectors of some texts, in their order."""

    vectors: np.ndarray
    long_texts: int
    """How many of the texts were longer than the encoder's limit."""
    model_revision: str


def _embed_shard(encoder: Encoder, texts: Sequence[str], whole: bool) -> Shard:
    vectors = encoder.whole(texts) if whole else encoder(texts)
    return pa.table({"vector": vector_column(vectors)}), {"cut": encoder.was_cut.nonzero()[0].tolist()}


def embed(
    texts: pd.Series,
    settings: EncoderSettings,
    device: str,
    checkpoints: Checkpoints | None = None,
    whole: bool = True,
) -> Embedded:
    """Embed texts in shards. A long text is read `whole`, in pieces, or else only as far as the limit."""
    encoder = Encoder(settings, device)
    # Equal texts get the very same vector, so that they tie when ranked.
    codes, distinct_texts = pd.factorize(texts)
    progress = Progress(len(distinct_texts), "texts")
    shard_vectors = []
    long_codes: list[int] = []
    for number, start in enumerate(range(0, len(distinct_texts), SHARD_SIZE)):
        shard_texts = distinct_texts[start : start + SHARD_SIZE].tolist()
        table, record = load_or_make_shard(
            checkpoints, number, partial(_embed_shard, encoder, shard_texts, whole)
        )
        shard_vectors.append(vectors_of(table["vector"]))
        long_codes += [start + row for row in record["cut"]]
        progress.advance(len(shard_texts))
    vectors = np.concatenate(shard_vectors)
    shard_vectors.clear()  # This frees their memory before the next copy.
    return Embedded(vectors[codes], int(np.isin(codes, long_codes).sum()), encoder.revision)


def write_embeddings(
    rows: pd.DataFrame, settings: dict[str, Any], device: str, path: Path, work: Path | None = None
) -> None:
    """Store the vector of each row's text, and how many texts were cut or read in pieces."""
    whole = settings["long_texts"] == "split"
    checkpoints = Checkpoints(work) if work else None
    embedded = embed(rows["text"], EncoderSettings(**settings["encoder"]), device, checkpoints, whole)
    record: dict[str, Any] = {"settings": settings, "model_revision": embedded.model_revision}
    if whole:
        record["truncated"] = int((rows["text"].str.len() > READ_CHARACTERS).sum())
        record["in_pieces"] = embedded.long_texts
    else:
        record["truncated"] = embedded.long_texts
    write_frame(pa.table({"id": rows["id"], "vector": vector_column(embedded.vectors)}), path, record)
