"""Lay out one dataset's scores like the paper's Table 2."""

from dpsize_lib.disk.storage import read_frames
from dpsize_lib.report.tables.scores import dataset_table
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    scores = read_frames(job.inputs_of("scores"))
    dataset_table(scores, read_frames(job.inputs_of("measures"))).write(job.outputs)
