"""Rank each rewrite and its original among one sample."""

from dpsize_lib.disk.storage import read_embeddings, read_frame
from dpsize_lib.launch.job import workflow_job
from dpsize_lib.stages.rank import write_ranks

with workflow_job() as job:
    sample = read_frame(job.inputs[0], ["id", "text"])
    originals, rewrites = (read_embeddings(path, sample["id"]) for path in job.inputs[1:])
    write_ranks(sample, (originals, rewrites), job.settings, job.device, job.outputs[0])
