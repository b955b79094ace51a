"""Write one of the paper's numbered tables."""

from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.disk.storage import read_frames
from dpsize_lib.report.tables.paper import paper_table
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    analysis = AnalysisSettings(**job.settings["analysis"])
    [name] = {path.stem for path in job.outputs}
    scores = read_frames(job.inputs_of("scores"))
    paper_table(name, scores, analysis, read_frames(job.inputs_of("measures"))).write(job.outputs)
