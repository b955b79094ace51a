"""Turn a dataset's predictions and ranks into scores, gamma and their intervals."""

from dpsize_lib.disk.storage import write_frame
from dpsize_lib.launch.job import workflow_job
from dpsize_lib.report.results import scores_and_measures

with workflow_job() as job:
    for rows, output in zip(scores_and_measures(job.inputs, job.settings), job.outputs, strict=True):
        write_frame(rows, output, {"settings": job.settings})
