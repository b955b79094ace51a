"""Plot mean gamma per size."""

from dpsize_lib.analysis.observations import observations
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.disk.storage import read_frames
from dpsize_lib.report.charts.gain import write_gain_figure
from dpsize_lib.report.charts.style import Style
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    settings = AnalysisSettings(**job.settings["analysis"])
    style = Style.of_job(job.settings, job.outputs[0].stem)
    write_gain_figure(observations(read_frames(job.inputs), settings), style, job.outputs)
