"""The fidelity stage: what one variant of a dataset keeps, lets through, and costs each author."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.corpora.subsample import with_texts
from dpsize_lib.disk.storage import read_embeddings, read_frame, read_record
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.protocols import (
    CopiesTokens,
    offers,
)
from dpsize_lib.metrics.fidelity import cosines, surviving_shares


def measure_fidelity(dataset: Path, private: Path, embeddings: Sequence[Path]) -> dict[str, Any]:
    """Cosines are NaN unless `embeddings` has the files of the originals and of the rewrites."""
    originals = read_frame(dataset, ["id", "text"])
    rewrites = with_texts(originals, read_frame(private), private)
    own = others = math.nan
    if embeddings:
        own, others = (
            side.mean() for side in cosines(*(read_embeddings(path, originals["id"]) for path in embeddings))
        )
    record = read_record(private)
    made = record["provenance"]
    cut = made.get("truncated", 0)
    return {
        "cosine": own,
        "cosine_to_others": others,
        **surviving_shares(originals["text"].tolist(), rewrites["text"].tolist()),
        "texts_cut": cut / len(originals),
        "tokens_cut": made["truncated_tokens"] / made["tokens"]
        if made.get("tokens")
        else math.nan
        if cut
        else 0.0,
        "notion": record["guarantee"]["notion"],
    }


def measure_exposure(frame: pd.DataFrame, mechanism: Mechanism, person: str | None) -> dict[str, Any]:
    """What the guarantee comes to on this corpus. k texts cost k times epsilon and k times delta."""
    guarantee = mechanism.guarantee()
    counts = person_numbers(frame, person).value_counts()
    most = counts.max()
    passed = math.nan if guarantee.notion == "none" or guarantee.claimed else 0.0
    texts, size = frame["text"].tolist(), mechanism.shard_size
    if guarantee.notion != "none" and offers(mechanism, CopiesTokens):
        parts = (
            mechanism.passed_through(texts[start : start + size]) for start in range(0, len(texts), size)
        )
        copied, total = map(sum, zip(*parts, strict=True))
        passed = copied / total if total else math.nan
    return {
        "notion": guarantee.notion,
        "texts_per_author_median": counts.median(),
        "texts_per_author": most,
        "epsilon_per_author": most * guarantee.epsilon_per_document,
        "delta_per_author": min(most * guarantee.delta, 1.0),
        "passed_through": passed,
        "claimed": guarantee.claimed,
    }
