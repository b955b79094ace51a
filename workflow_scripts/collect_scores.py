"""Write the tidy scores of the headline classifier, and of all classifiers."""

from dpsize_lib.analysis.observations import headline
from dpsize_lib.disk.storage import read_frames, write_csv
from dpsize_lib.report.tables.scores import tidy_scores
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    scores = tidy_scores(read_frames(job.inputs))
    write_csv(headline(scores), *job.outputs_named("scores"))
    write_csv(scores, *job.outputs_named("scores_by_classifier"))
