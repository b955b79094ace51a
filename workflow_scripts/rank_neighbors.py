"""Rank each rewrite and its original among one sample."""

from dpsize_lib.disk.storage import read_embeddings, read_frame
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.rank import write_ranks
from dpsize_lib.store.paths import ORIGINAL

with workflow_job() as job:
    sample = read_frame(job.input("sample"), ["id", "text"])
    originals, rewrites = (
        read_embeddings(job.input("embeddings", variant=name), sample["id"])
        for name in (ORIGINAL, job.settings["variant"])
    )
    write_ranks(sample, (originals, rewrites), job.settings, job.device, job.output)
