"""Fetch all models of a study."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.fetch import fetch_models

with workflow_job() as job:
    fetch_models(job.settings["models"], job.output)
