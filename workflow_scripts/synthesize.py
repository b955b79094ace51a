"""Write a synthetic corpus from one size's training rows."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.synthesize import synthesize

with workflow_job() as job:
    job.resume(lambda work: synthesize(job, work))
