"""Write the report page, and its findings as plain text."""

from dpsize_lib.disk.atomic import write_text
from dpsize_lib.judging import results_of_job
from dpsize_lib.report.contents import Report
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    report = Report(results_of_job(job), job.settings["config_files"])
    write_text(report.html(job.settings["config"]), *job.outputs_named("report"))
    write_text(report.text(), *job.outputs_named("findings"))
