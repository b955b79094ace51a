"""Write the table and the figure of all variants by their true epsilon per document."""

from dpsize_lib.config import parse
from dpsize_lib.report.charts.by_epsilon import by_epsilon_charts
from dpsize_lib.report.charts.files import chart_figure, save_figure
from dpsize_lib.report.charts.style import Style
from dpsize_lib.report.results import Results
from dpsize_lib.report.tables.by_epsilon import by_epsilon_table
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study

with workflow_job() as job:
    compared = Results(Study(parse(Config, job.settings["config"])), job.inputs).by_epsilon()
    by_epsilon_table(compared).write([path for path in job.outputs if path.parent.name == "tables"])
    style = Style.of_job(job.settings, "by_epsilon")
    charts = by_epsilon_charts(compared, style)
    figure = chart_figure(charts, style.figure, empty="Nothing to plot: all are controls.", per_row=3)
    save_figure(figure, [path for path in job.outputs if path.parent.name == "figures"])
