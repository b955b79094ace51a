"""Put one variant's texts into the rows of a split."""

from dpsize_lib.stages.sample import subsample_variant
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    subsample_variant(job)
