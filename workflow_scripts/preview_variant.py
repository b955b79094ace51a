"""Rewrite a few texts of a dataset with one variant."""

from dpsize_lib.launch.job import workflow_job
from dpsize_lib.stages.preview import preview_variant

with workflow_job() as job:
    preview_variant(job.inputs[0], job.settings, job.device, job.outputs[0])
