"""Turn a dataset's predictions and ranks into scores, gamma and their intervals."""

from dpsize_lib.analysis.measures import measures_by_repeat, scores_and_measures
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    scores, measures = scores_and_measures(job.inputs, job.settings)
    write_frame(scores, job.output_of("scores"), {"settings": job.settings})
    write_frame(measures, job.output_of("measures"), {"settings": job.settings})
    if "repeats" in job.settings:
        repeats = measures_by_repeat(job.inputs, job.settings)
        write_frame(repeats, job.output_of("repeats"), {"settings": job.settings})
