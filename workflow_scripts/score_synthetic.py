"""Turn the outcomes of a dataset's synthesizers into measures with their intervals."""

from dpsize_lib.analysis.synthetic import synthetic_measures, synthetic_measures_by_repeat
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    measures = synthetic_measures(job.inputs, job.settings)
    write_frame(measures, job.output_of("synthetic_measures"), {"settings": job.settings})
    if "repeats" in job.settings:
        repeats = synthetic_measures_by_repeat(job.inputs, job.settings)
        write_frame(repeats, job.output_of("synthetic_repeats"), {"settings": job.settings})
