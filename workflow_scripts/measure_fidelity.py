"""Measure what one variant of a dataset keeps of its originals."""

import pandas as pd

from dpsize_lib.disk.storage import write_frame
from dpsize_lib.launch.job import workflow_job
from dpsize_lib.stages.fidelity import measure_fidelity

with workflow_job() as job:
    names = {key: job.settings[key] for key in ("dataset", "variant")}
    measured = measure_fidelity(job.inputs[0], job.inputs[1], job.inputs[2:])
    write_frame(pd.DataFrame([names | measured]), job.outputs[0], {"settings": job.settings})
