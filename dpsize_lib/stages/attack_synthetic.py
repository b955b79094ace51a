"""The stage that holds a synthetic file against the real rows: membership, copies, and how well it fits."""

from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.attacks.synthetic.copies import mark_copied, mark_identified
from dpsize_lib.attacks.synthetic.membership import FOLDS, guess_members, membership_signals
from dpsize_lib.config.datasets import Pool
from dpsize_lib.corpora.public_text import read_public_text
from dpsize_lib.corpora.subsample import shuffled
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.inspection.readings import distinct_texts
from dpsize_lib.inspection.repeats import count_repeats
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.metrics.corpus_fit import MOST_TEXTS, mark_on_subject, mark_recalled
from dpsize_lib.runtime.job import Job
from dpsize_lib.stages.sample import rows_of_split
from dpsize_lib.stages.synthesize import private_rows, stored_vectors

_MOST_CANDIDATES = 5000
"""So many training rows, and as many held-out ones, are put before the attacker."""


def _sample_of(texts: list[str], count: int) -> list[str]:
    return [texts[row] for row in shuffled(len(texts), 0)[:count]]


def _membership(
    candidates: pd.DataFrame, real: list[str], synthetic: list[str], vectors: TextVectors
) -> pd.DataFrame:
    """Return the attacker's guesses, or no column if either side has too few people to learn from."""
    persons_by_side = candidates.groupby("is_member")["person"].nunique().reindex([False, True], fill_value=0)
    if persons_by_side.min() < 2 * FOLDS:
        return pd.DataFrame()
    signals = membership_signals(
        candidates["text"].tolist(), synthetic, read_public_text(Pool()), real, vectors
    )
    return guess_members(signals, candidates).set_axis(candidates.index)


def _fit(
    candidates: pd.DataFrame, synthetic: list[str], pool: list[str], vectors: TextVectors
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return which held-out rows have a text near them, and the share of the texts that are on their subject.

    That is done for the file, for as many training rows, and for as many random texts of the pool if it has
    one.
    """
    held_out = candidates[~candidates["is_member"]].head(MOST_TEXTS)
    training = candidates.loc[candidates["is_member"], "text"].head(MOST_TEXTS).tolist()
    if held_out.empty or not training:
        return pd.DataFrame(), {}
    real = vectors(held_out["text"].tolist())
    corpus = vectors(training)
    count = min(len(synthetic), MOST_TEXTS)
    recalled = {}
    precision = {}
    for name, texts in {"file": synthetic, "real": training, "pool": pool}.items():
        if texts:
            tried = vectors(_sample_of(texts, count))
            recalled[f"near_{name}"] = mark_recalled(real, corpus, tried)
            precision[name] = 100 * float(mark_on_subject(real, corpus, tried).mean())
    return pd.DataFrame(recalled, held_out.index), precision


def _label_facts(training: pd.DataFrame, synthetic: pd.DataFrame) -> dict[str, Any]:
    """Return how many labels the file lacks, and what share of the training rows has them."""
    is_lost = ~training["label"].isin(synthetic["label"])
    return {
        "labels": training["label"].nunique(),
        "lost_labels": training.loc[is_lost, "label"].nunique(),
        "lost_share": 100 * float(is_lost.mean()),
        "persons": training["person"].nunique(),
    }


def attack_synthetic(job: Job) -> None:
    """Store an outcome for each real row. A row that an attack did not try has NaN in its column."""
    sample = rows_of_split(read_frame(job.input("dataset")), job.input("split"))
    rows = private_rows(sample, job.settings["person"]).assign(
        id=sample["id"], is_member=sample["part"] == "train"
    )
    training = rows[rows["is_member"]]
    synthetic = read_frame(job.input("synthetic"))
    texts = synthetic["text"].unique().tolist()
    pool = [text for path in job.inputs_of("public_embeddings") for text in read_frame(path, ["id"])["id"]]
    record = {
        "settings": job.settings,
        "sample": read_record(job.input("split"))["sample"],
        "guarantee": read_record(job.input("synthetic"))["guarantee"],
        "synthetic_rows": len(synthetic),
        "validation_labels": rows.loc[~rows["is_member"], "label"].nunique(),
        "persons_on_both_sides": bool(rows.loc[~rows["is_member"], "person"].isin(training["person"]).any()),
        **_label_facts(training, synthetic),
    }
    outcomes = rows[["id", "person", "is_member"]]
    if texts:
        distinct = rows[distinct_texts(rows["text"])]
        candidates = distinct.groupby("is_member").head(_MOST_CANDIDATES)
        vectors = stored_vectors(job, candidates)
        recalled, record["precision"] = _fit(candidates, texts, pool, vectors)
        guesses = _membership(candidates, distinct["text"].tolist(), texts, vectors)
        outcomes = outcomes.join(guesses.astype(np.float32)).join(recalled.astype(np.float32))
        outcomes["copied"] = mark_copied(rows["text"], rows["person"].to_numpy(), texts)
        outcomes["identified"] = mark_identified(rows["text"], rows["person"].to_numpy(), texts, pool)
        record["repeats"] = count_repeats(training["text"], synthetic["text"], training["person"], len(pool))
    write_frame(outcomes, job.output, record)
