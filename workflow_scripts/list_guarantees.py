"""Tabulate what each variant guarantees."""

from dpsize_lib.report.tables.guarantees import guarantee_rows, guarantee_table
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    guarantee_table(guarantee_rows(job.settings["variants"])).write(job.outputs)
