"""Draw the rows of one size, and mark those that are held out."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.sample import split_dataset

with workflow_job() as job:
    split_dataset(job)
