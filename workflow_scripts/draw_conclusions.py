"""Write the tables and figures of all that dpsize adds to the paper's analysis."""

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.disk.storage import read_frames, write_csv
from dpsize_lib.report.charts.conclusions import curve_charts, frontier_charts, gamma_charts
from dpsize_lib.report.charts.files import chart_figure, save_figure
from dpsize_lib.report.charts.style import Style
from dpsize_lib.report.tables.audit import refuted_variants
from dpsize_lib.report.tables.conclusions import conclusion_tables
from dpsize_lib.report.tables.measures import tidy_measures
from dpsize_lib.report.whole_file import whole_file_attacks
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    measures = read_frames(job.inputs_of("measures"))
    audits = job.inputs_of("audit")
    refuted = refuted_variants(read_frames(audits)) if audits else []
    conclusions = Conclusions.of(measures, AnalysisSettings(**job.settings["analysis"]))
    all_measures = read_frames(job.inputs_of("measures") + job.inputs_of("synthetic_measures"))
    write_csv(tidy_measures(all_measures), *job.outputs_named("measures"))
    whole_file = whole_file_attacks(job.inputs_of("inspection"))
    for name, table in conclusion_tables(conclusions, whole_file).items():
        table.write(job.outputs_named(name))
    figures = {
        "gamma_strongest": lambda style: gamma_charts(conclusions.measures, style),
        "frontier": lambda style: frontier_charts(conclusions.measures, style, refuted),
        "learning_curves": lambda style: curve_charts(conclusions, style),
    }
    for name, charts_in in figures.items():
        style = Style.of_job(job.settings, name)
        save_figure(chart_figure(charts_in(style), style.figure), job.outputs_named(name))
