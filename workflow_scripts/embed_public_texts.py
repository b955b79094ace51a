"""Embed a synthesizer's pool or vocabulary."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.synthesize import embed_public_texts

with workflow_job() as job:
    embed_public_texts(job)
