"""The train stage: a utility model or one of the paper's attackers, and its predictions."""

from pathlib import Path

import pandas as pd

from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.config.base import parse
from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.runtime.job import Job
from dpsize_lib.store.paths import ORIGINAL


def _write_no_answers(job: Job, validation: pd.DataFrame) -> None:
    """Store predictions that name no class, for a synthesizer that had too few people to write a row."""
    predictions = pd.DataFrame({"id": validation["id"], "truth": validation["label"], "predicted": ""})
    record = {
        "settings": job.settings,
        "provenance": {},
        "sample": read_record(job.input("sample"))["sample"],
    }
    write_frame(predictions, job.output_of("predictions"), record)


def train_model(job: Job) -> None:
    """Fit a classifier on a sample's training rows, and store its predictions for the validation rows.

    The attacker on original text is stored too. A utility model of rewrites also predicts the original texts.
    """
    settings = job.settings
    sample = job.input("sample")
    options = parse(ClassifierSettings, settings["options"])
    target = "label" if settings["role"] == "utility" else "attribute"
    is_rewritten = settings["variant"] != ORIGINAL

    def train(work: Path) -> None:
        rows = read_frame(sample)
        if not (rows["part"] == "train").any():
            _write_no_answers(job, rows)
            return
        fit = Fit.train(rows, target, options, settings["seed"], job.device, work)
        if target == "attribute" and not is_rewritten:
            fit.save(job.output_of("attacker"), settings)
        originals = job.input("dataset") if job.inputs_of("dataset") else None
        fit.write_predictions(sample, job.output_of("predictions"), settings, originals)

    job.resume(train)


def apply_attacker(job: Job) -> None:
    """Store what the attacker that was trained on original text predicts for a variant."""
    fit = Fit.load(job.input("attacker"), parse(ClassifierSettings, job.settings["options"]), job.device)
    fit.write_predictions(job.input("sample"), job.output, job.settings)
