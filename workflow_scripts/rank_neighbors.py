"""Rank each rewrite and its original among one sample."""

from dpsize_lib.job import workflow_job
from dpsize_lib.rank import write_ranks
from dpsize_lib.storage import read_embeddings, read_frame

with workflow_job() as job:
    sample = read_frame(job.inputs[0], ["id", "text"])
    originals, rewrites = (read_embeddings(path, sample["id"]) for path in job.inputs[1:])
    write_ranks(sample, (originals, rewrites), job.settings, job.device, job.outputs[0])
