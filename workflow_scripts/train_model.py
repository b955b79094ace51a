"""Fit a utility model or an attacker; a second output takes its weights."""

from pathlib import Path

from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.config import parse
from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.launch.job import workflow_job

with workflow_job() as job:
    target = "label" if job.settings["role"] == "utility" else "attribute"
    options = parse(ClassifierSettings, job.settings["options"])

    def train(work: Path) -> None:
        fit = Fit.train(read_frame(job.inputs[0]), target, options, job.settings["seed"], job.device, work)
        if len(job.outputs) > 1:
            fit.save(job.outputs[1], job.settings)
        # The sample follows from the dataset. Declaring that as an input too would rerun finished fits.
        dataset = job.inputs[0].parents[3] / "datasets" / f"{job.settings['dataset']}.parquet"
        transfers = target == "label" and job.settings["variant"] != "original"
        fit.write_predictions(job.inputs[0], job.outputs[0], job.settings, dataset if transfers else None)

    job.resume(train, options)
