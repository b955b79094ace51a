"""Tabulate the fidelity of all variants."""

from dpsize_lib.disk.storage import read_frames
from dpsize_lib.launch.job import workflow_job
from dpsize_lib.report.tables.fidelity import fidelity_table

with workflow_job() as job:
    fidelity_table(read_frames(job.inputs)).write(job.outputs)
