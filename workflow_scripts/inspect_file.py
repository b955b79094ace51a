"""Measure one variant of a dataset as the file that would be handed over."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.inspect_file import inspect_file

with workflow_job() as job:
    inspect_file(job).write(job.output, job.settings)
