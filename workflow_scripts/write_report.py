"""Write the report page, and its findings as plain text."""

import json
import os

from dpsize_lib.config import parse
from dpsize_lib.disk.storage import write_text
from dpsize_lib.report.contents import Report
from dpsize_lib.report.results import Results
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.study.pins import Pins
from dpsize_lib.study.config import Config
from dpsize_lib.study.jobs import Study

with workflow_job() as job:
    shown = job.settings["config"]
    study = Study(parse(Config, shown), Pins(duplicates=job.settings["duplicates"]))
    report = Report(Results(study, job.inputs), job.settings["config_files"])
    write_text(report.html(shown), *job.outputs_named("report"))
    write_text(report.text(), *job.outputs_named("findings"))
