"""Fetch all models of a study."""

from dpsize_lib.fetch import fetch_models
from dpsize_lib.job import workflow_job

with workflow_job() as job:
    fetch_models(job.settings["models"], job.outputs[0])
