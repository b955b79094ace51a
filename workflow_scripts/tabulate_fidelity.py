"""Tabulate the fidelity of all variants."""

from dpsize_lib.job import workflow_job
from dpsize_lib.report.fidelity_tables import fidelity_table
from dpsize_lib.storage import read_frames

with workflow_job() as job:
    fidelity_table(read_frames(job.inputs)).write(job.outputs)
