"""The results as a job reads them in order to give a verdict."""

from dpsize_lib.config import parse
from dpsize_lib.report.results import Results
from dpsize_lib.runtime.job import Job
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study
from dpsize_lib.study.pins import Pins
from dpsize_lib.upgrade.release_notes import enter_release_notes


def results_of_job(job: Job) -> Results:
    """Return what the job's inputs say, once the ledger knows of every earlier release."""
    config = parse(Config, job.settings["config"] | job.unrecorded)
    study = Study(config, Pins(duplicates=job.settings["duplicates"]))
    enter_release_notes(study, lambda dataset: dataset in study.selected)  # Its dataset may be new.
    return Results(study, job.inputs)
