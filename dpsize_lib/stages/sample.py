"""The split and the samples: which rows each size has, and those rows with one variant's texts."""

from pathlib import Path

import pandas as pd

from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.corpora.subsample import row_counts, subsample, with_texts
from dpsize_lib.disk.storage import positions, read_frame, read_record, write_frame
from dpsize_lib.limits import check_classes
from dpsize_lib.runtime.job import Job
from dpsize_lib.store.paths import ORIGINAL


def split_dataset(job: Job) -> None:
    """Store the ids of one size in their seeded order, each marked as a training or a validation row."""
    settings = job.settings
    frame = read_frame(job.input("dataset"))
    for column in frame.filter(["label", "attribute"]):
        check_classes(frame[column].nunique(), column, settings["dataset"])
    validation = ValidationSettings(**settings["validation"])
    sample = subsample(frame, settings["size"], validation, settings["seed"], settings["dataset"])
    counts = row_counts(sample, validation) | {"duplicates": validation.duplicates}
    write_frame(sample[["id", "part"]], job.output, {"settings": settings, "sample": counts})


def rows_of_split(frame: pd.DataFrame, split: Path) -> pd.DataFrame:
    """Return the rows of a dataset that a stored split names, in its order and with its column `part`."""
    parts = read_frame(split)
    rows = frame.iloc[positions(parts["id"], frame["id"], split)]
    return rows.assign(part=parts["part"].array).reset_index(drop=True)


def variant_sample(job: Job, variant: str) -> pd.DataFrame:
    """Return the rows of the job's split, with this variant's texts."""
    frame = read_frame(job.input("dataset"))
    if variant != ORIGINAL:
        rewrites = job.input("rewrite")
        frame = with_texts(frame, read_frame(rewrites), rewrites)
    return rows_of_split(frame, job.input("split"))


def _synthetic_sample(job: Job) -> pd.DataFrame:
    """Return a synthetic file as the training rows, and the split's real validation rows."""
    real = variant_sample(job, ORIGINAL)
    synthetic = read_frame(job.input("synthetic")).assign(id="", part="train")
    return pd.concat([synthetic, real.loc[real["part"] == "validation", list(synthetic)]], ignore_index=True)


def subsample_variant(job: Job) -> None:
    """Store one size of one variant, which is what a classifier is trained and tested on."""
    record = {"settings": job.settings, "sample": read_record(job.input("split"))["sample"]}
    is_synthetic = bool(job.inputs_of("synthetic"))
    sample = _synthetic_sample(job) if is_synthetic else variant_sample(job, job.settings["variant"])
    write_frame(sample, job.output, record)
