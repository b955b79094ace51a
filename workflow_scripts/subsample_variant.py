"""Put one variant's texts into the rows of a split."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.sample import subsample_variant

with workflow_job() as job:
    subsample_variant(job)
