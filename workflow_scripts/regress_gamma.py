"""Test whether size changes gamma."""

from dpsize_lib.analysis.observations import observations
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.disk.storage import read_frames, write_csv
from dpsize_lib.report.tables.statistics import Statistics
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    settings = AnalysisSettings(**job.settings["analysis"])
    statistics = Statistics.of(observations(read_frames(job.inputs), settings))
    statistics.regression_table().write(job.outputs_named("regression"))
    statistics.dunn_table().write(job.outputs_named("dunn"))
    statistics.dunn_table(holm=True).write(job.outputs_named("dunn_holm"))
    write_csv(statistics.summary(), *job.outputs_named("statistics"))
