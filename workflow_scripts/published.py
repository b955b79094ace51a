"""Put the paper's printed scores through this project's gamma and statistics code."""

from dpsize_lib.analysis.published import published_scores
from dpsize_lib.disk.storage import write_csv
from dpsize_lib.report.charts.gain import write_gain_figure
from dpsize_lib.report.charts.style import Style
from dpsize_lib.report.tables.published import published_tables, statistics_of
from dpsize_lib.report.tables.scores import tidy_scores
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    printed = published_scores()
    for name, table in published_tables(printed).items():
        table.write(job.outputs_named(name))
    statistics = statistics_of(printed)
    write_csv(statistics.summary(), *job.outputs_named("statistics"))
    write_csv(tidy_scores(printed).loc[:, :"value"], *job.outputs_named("scores"))
    budgets = statistics.observations.rows.groupby("mechanism")["epsilon"].unique().to_dict()
    write_gain_figure(statistics.observations, Style(budgets), job.outputs_named("figure1"))
