"""Run the attacker that was trained on original text against a variant."""

from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.config import parse
from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.launch.job import workflow_job

with workflow_job() as job:
    sample, model = job.inputs
    fit = Fit.load(model, parse(ClassifierSettings, job.settings["options"]), job.device)
    fit.write_predictions(sample, job.outputs[0], job.settings)
