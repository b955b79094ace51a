"""Turn a dataset's predictions and ranks into scores, gamma and their intervals."""

from dpsize_lib.job import workflow_job
from dpsize_lib.results import scores_and_measures
from dpsize_lib.storage import write_frame

with workflow_job() as job:
    for rows, output in zip(scores_and_measures(job.inputs, job.settings), job.outputs, strict=True):
        write_frame(rows, output, {"settings": job.settings})
