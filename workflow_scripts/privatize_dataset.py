"""Rewrite a dataset, or a part of it, with one variant; or join such parts."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.privatize import join_parts, privatize_dataset

with workflow_job() as job:
    dataset = job.input("dataset")
    if parts := job.inputs_of("part"):
        join_parts(dataset, parts, job.settings, job.output)
    else:
        job.resume(lambda work: privatize_dataset(dataset, job.settings, job.device, work, job.output))
