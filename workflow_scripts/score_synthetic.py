"""Turn the outcomes of a dataset's synthesizers into measures with their intervals."""

from dpsize_lib.analysis.synthetic import synthetic_measures
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    write_frame(synthetic_measures(job.inputs, job.settings), job.output, {"settings": job.settings})
