"""Measure what one variant of a dataset keeps of its originals."""

import pandas as pd

from dpsize_lib.disk.storage import write_frame
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.fidelity import measure_fidelity
from dpsize_lib.store.paths import ORIGINAL

with workflow_job() as job:
    names = {key: job.settings[key] for key in ("dataset", "variant")}
    embeddings = [
        path for name in (ORIGINAL, names["variant"]) for path in job.inputs_of("embeddings", variant=name)
    ]
    measured = measure_fidelity(job.input("dataset"), job.input("rewrite"), embeddings)
    write_frame(pd.DataFrame([names | measured]), job.output, {"settings": job.settings})
