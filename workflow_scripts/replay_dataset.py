"""Rewrite a dataset again with fresh noise, for the attacks."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.privatize import replay_dataset

with workflow_job() as job:
    job.resume(lambda work: replay_dataset(job.input("dataset"), job.settings, job.device, work, job.output))
