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


def _share_of_tokens_cut(provenance: dict[str, Any]) -> float:
    """Return NaN if the mechanism cut texts without counting their tokens."""
    if provenance.get("tokens"):
        return provenance["truncated_tokens"] / provenance["tokens"]
    return math.nan if provenance.get("truncated") else 0.0


def measure_fidelity(dataset: Path, private: Path, embeddings: Sequence[Path]) -> dict[str, Any]:
    """Return what the rewrites keep. Cosines are NaN without the `embeddings` of originals and rewrites."""
    originals = read_frame(dataset, ["id", "text"])
    rewrites = with_texts(originals, read_frame(private), private)
    cosine = cosine_to_others = math.nan
    if embeddings:
        vectors = [read_embeddings(path, originals["id"]) for path in embeddings]
        to_original, to_others = cosines(*vectors)
        cosine = to_original.mean()
        cosine_to_others = to_others.mean()
    record = read_record(private)
    return {
        "cosine": cosine,
        "cosine_to_others": cosine_to_others,
        **surviving_shares(originals["text"].tolist(), rewrites["text"].tolist()),
        "texts_cut": record["provenance"].get("truncated", 0) / len(originals),
        "tokens_cut": _share_of_tokens_cut(record["provenance"]),
        "notion": record["guarantee"]["notion"],
    }


def _share_passed_through(mechanism: Mechanism, texts: list[str]) -> float:
    """Return the share of tokens that get no noise, or NaN if that is not known."""
    guarantee = mechanism.guarantee()
    shard_size = mechanism.shard_size
    if guarantee.notion == "none":
        return math.nan
    if not offers(mechanism, CopiesTokens):
        return math.nan if guarantee.claimed else 0.0
    copied = total = 0
    for start in range(0, len(texts), shard_size):
        shard_copied, shard_total = mechanism.passed_through(texts[start : start + shard_size])
        copied += shard_copied
        total += shard_total
    return copied / total if total else math.nan


def measure_exposure(frame: pd.DataFrame, mechanism: Mechanism, person: str | None) -> dict[str, Any]:
    """Return what the guarantee comes to on this corpus, where k texts cost k times epsilon and delta."""
    guarantee = mechanism.guarantee()
    texts_per_person = person_numbers(frame, person).value_counts()
    most_texts = texts_per_person.max()
    return {
        "notion": guarantee.notion,
        "texts_per_author_median": texts_per_person.median(),
        "texts_per_author": most_texts,
        "epsilon_per_author": most_texts * guarantee.epsilon_per_document,
        "delta_per_author": min(most_texts * guarantee.delta, 1.0),
        "passed_through": _share_passed_through(mechanism, frame["text"].tolist()),
        "claimed": guarantee.claimed,
    }
