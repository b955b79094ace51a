"""Set a run's scores beside the published ones, cell by cell."""

from dpsize_lib.disk.storage import read_frames
from dpsize_lib.report.tables.paper import comparison_table
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    comparison_table(read_frames(job.inputs)).write(job.outputs)
