"""Embed all texts of one variant."""

from dpsize_lib.disk.storage import read_frame
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.embed import write_embeddings

with workflow_job() as job:
    [texts] = job.inputs
    rows = read_frame(texts, ["id", "text"])
    job.resume(lambda work: write_embeddings(rows, job.settings, job.device, job.output, work))
