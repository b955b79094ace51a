"""Embed all texts of one variant."""

import os
from dataclasses import replace
from functools import partial

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.embed import write_embeddings

with workflow_job() as job:
    [texts] = job.inputs
    rows, encoder = read_frame(texts, ["id", "text"]), EncoderSettings(**job.settings["encoder"])
    # By environment, since among the settings it would repeat the embeddings of short texts too.
    whole = os.environ["DPSIZE_LONG_TEXTS"] == "split"
    make = partial(write_embeddings, rows, encoder, job.device, job.settings, job.output, whole=whole)
    replace(job, settings=job.settings | {"whole": whole}).resume(make, encoder)
