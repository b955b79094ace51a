"""The train stage: a utility model or one of the paper's attackers, and its predictions."""

from pathlib import Path

from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.config.base import parse
from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.runtime.job import Job
from dpsize_lib.store.paths import KINDS, ORIGINAL


def train_model(job: Job) -> None:
    made, sample = job.settings, job.input("sample")
    target = "label" if made["role"] == "utility" else "attribute"
    options, rewritten = parse(ClassifierSettings, made["options"]), made["variant"] != ORIGINAL

    def train(work: Path) -> None:
        fit = Fit.train(read_frame(sample), target, options, made["seed"], job.device, work)
        if target == "attribute" and not rewritten:
            fit.save(job.output_of("attacker"), made)
        # The sample follows from the dataset. Declaring that as an input too would rerun finished fits.
        dataset = job.results / KINDS["dataset"].format(**made) if target == "label" and rewritten else None
        fit.write_predictions(sample, job.output_of("predictions"), made, dataset)

    job.resume(train, options)


def apply_attacker(job: Job) -> None:
    fit = Fit.load(job.input("attacker"), parse(ClassifierSettings, job.settings["options"]), job.device)
    fit.write_predictions(job.input("sample"), job.output, job.settings)
