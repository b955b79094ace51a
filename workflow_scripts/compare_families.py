"""Write the table of the synthesizers, and the figure of utility against size for both families."""

from dpsize_lib.disk.storage import read_frames
from dpsize_lib.errors import DpsizeError
from dpsize_lib.report.charts.families import utility_by_size_charts
from dpsize_lib.report.charts.files import chart_figure, save_figure
from dpsize_lib.report.charts.style import Style
from dpsize_lib.report.tables.synthesis import synthesis_table
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    if not job.inputs_of("synthetic_measures"):
        raise DpsizeError("No dataset of this study has a synthesizer, such as match.")
    synthetic = read_frames(job.inputs_of("synthetic_measures"))
    synthesis_table(synthetic).write(job.outputs_named("synthesis"))
    style = Style.of_job(job.settings, "utility_by_size")
    charts = utility_by_size_charts(read_frames(job.inputs_of("measures")), synthetic, style)
    figure = chart_figure(charts, style.figure, empty="Nothing to plot: it needs a dataset with a label.")
    save_figure(figure, job.outputs_named("utility_by_size"))
