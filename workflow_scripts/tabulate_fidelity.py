"""Tabulate the fidelity of all variants."""

from dpsize_lib.analysis.repeats import mean_fidelity
from dpsize_lib.disk.storage import read_frames
from dpsize_lib.report.tables.fidelity import fidelity_table
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    fidelity_table(mean_fidelity(read_frames(job.inputs))).write(job.outputs)
