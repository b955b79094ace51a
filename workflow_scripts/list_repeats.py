"""Write the measures of each repeat."""

from dpsize_lib.disk.storage import read_frames, write_csv
from dpsize_lib.report.tables.measures import tidy_measures
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    write_csv(tidy_measures(read_frames(job.inputs)), job.output)
