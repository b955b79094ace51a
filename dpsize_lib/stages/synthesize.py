"""The synthesize stage: one size's training rows to a noisy summary, and that to a new corpus."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dpsize_lib.config import parse
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.disk.storage import read_embeddings, read_frame, vector_column, write_frame
from dpsize_lib.mechanisms.catalogue import MechanismSettings, synthesizer_for_job, vectors_for_job
from dpsize_lib.mechanisms.external.synthetic_file import SyntheticFile
from dpsize_lib.mechanisms.protocols import ResumesWriting, Synthesizer, check_mechanism
from dpsize_lib.mechanisms.summary import NO_LABEL, Summary, written_rows
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.runtime.job import Job
from dpsize_lib.stages.embed import embed
from dpsize_lib.stages.privatize import noise_source
from dpsize_lib.stages.sample import rows_of_split
from dpsize_lib.store.checkpoints import Checkpoints
from dpsize_lib.store.paths import variant_name


def embed_public_texts(job: Job) -> None:
    """Store the vectors of a synthesizer's public texts. Each text is its own id."""
    settings = job.settings
    texts = pd.Series(parse(MechanismSettings, settings["mechanism"]).embedded_texts(), dtype="str")
    encoder = EncoderSettings(**settings["encoder"])

    def write(work: Path) -> None:
        embedded = embed(texts, encoder, job.device, Checkpoints(work), settings["long_texts"] == "split")
        table = pa.table({"id": texts, "vector": vector_column(embedded.vectors)})
        write_frame(table, job.output, {"settings": settings})

    job.resume(write)


def remember_public_texts(vectors: TextVectors, path: Path) -> None:
    """Give `vectors` what `embed_public_texts` has stored."""
    texts = read_frame(path, ["id"])["id"]
    vectors.remember(texts.tolist(), read_embeddings(path, texts))


def stored_vectors(job: Job, rows: pd.DataFrame | None = None) -> TextVectors:
    """Return the job's encoder, which knows the stored vectors of the public texts and of these rows."""
    vectors = vectors_for_job(job.settings, job.device)
    for path in job.inputs_of("public_embeddings"):
        remember_public_texts(vectors, path)
    if rows is not None:
        for path in job.inputs_of("embeddings"):
            vectors.remember(rows["text"].tolist(), read_embeddings(path, rows["id"]))
    return vectors


def private_rows(frame: pd.DataFrame, person_column: str | None) -> pd.DataFrame:
    """Return the only columns that a synthesizer may see: `text`, `label` and a number as `person`."""
    labels = frame.get("label", NO_LABEL)
    rows = frame[["text"]].assign(label=labels, person=person_numbers(frame, person_column))
    return rows.reset_index(drop=True)


def write_from_summary(
    synthesizer: Synthesizer, summary: Summary, rows: int | None, rng: np.random.Generator, work: Path | None
) -> pd.DataFrame:
    """Return the rows of a new corpus. A summary without labels gives none."""
    if not summary.labels:
        return written_rows({})
    if isinstance(synthesizer, ResumesWriting):
        synthesizer.work = work
    return synthesizer.write(summary, rows, rng)


def guarantee_record(synthesizer: Synthesizer | SyntheticFile) -> dict[str, Any]:
    """Return what a synthetic file's record says of its guarantee. JSON has no number for 'no bound'."""
    guarantee = synthesizer.guarantee()
    return {
        "notion": guarantee.notion,
        "statement": str(guarantee),
        "claimed": guarantee.claimed,
        "epsilon": None if guarantee.notion == "none" else guarantee.epsilon,
        "delta": guarantee.delta,
        "threshold": guarantee.parameters.get("threshold"),
    }


def synthesize(job: Job, work: Path) -> None:
    """Store what the job's synthesizer makes of the training rows, or the file that was made elsewhere."""
    settings = job.settings
    sample = rows_of_split(read_frame(job.input("dataset")), job.input("split"))
    training = sample[sample["part"] == "train"]
    synthesizer = synthesizer_for_job(settings, job.device, stored_vectors(job, training))
    if isinstance(synthesizer, SyntheticFile):
        written = synthesizer.read(settings["dataset"], training.get("label"))
    else:
        check_mechanism(synthesizer, sample["text"], f"dataset '{settings['dataset']}'")
        stream = f"{variant_name(settings['variant'])}/{settings['size']}"
        rng = np.random.default_rng(noise_source(settings["seed"], settings["dataset"], stream))
        summary = synthesizer.measure(private_rows(training, settings["person"]), rng)
        written = write_from_summary(synthesizer, summary, settings["mechanism"].get("rows"), rng, work)
        written = written.sample(frac=1, random_state=rng)
    write_frame(written, job.output, {"settings": settings, "guarantee": guarantee_record(synthesizer)})
