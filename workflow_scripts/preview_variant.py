"""Rewrite a few texts of a dataset with one variant."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.preview import preview_variant

with workflow_job() as job:
    preview_variant(job.input("dataset"), job.settings, job.device, job.output)
