"""Write the report page, and its findings as plain text."""

from dpsize_lib.config import parse
from dpsize_lib.disk.atomic import write_text
from dpsize_lib.report.contents import Report
from dpsize_lib.report.results import Results
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study
from dpsize_lib.study.pins import Pins
from dpsize_lib.upgrade.release_notes import enter_release_notes

with workflow_job() as job:
    shown = job.settings["config"]
    study = Study(parse(Config, shown | job.unrecorded), Pins(duplicates=job.settings["duplicates"]))
    enter_release_notes(study, lambda dataset: dataset in study.selected)  # Its dataset may be new.
    report = Report(Results(study, job.inputs), job.settings["config_files"])
    write_text(report.html(shown), *job.outputs_named("report"))
    write_text(report.text(), *job.outputs_named("findings"))
