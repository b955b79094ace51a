"""Lay out one dataset's scores like the paper's Table 2."""

from dpsize_lib.disk.storage import read_frames
from dpsize_lib.report.tables.scores import dataset_table
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    dataset_table(read_frames(job.inputs)).write(job.outputs)
