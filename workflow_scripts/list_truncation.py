"""Tabulate how many texts each stage cut."""

from dpsize_lib.report.tables.truncation import truncation_rows, truncation_table
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    truncation_table(truncation_rows(job.inputs)).write(job.outputs)
