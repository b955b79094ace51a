"""Write the report page, and its findings as plain text."""

import pandas as pd

from dpsize_lib.analysis.observations import observations
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.job import workflow_job
from dpsize_lib.report.fidelity_tables import exposure_table, fidelity_table
from dpsize_lib.report.findings import cautions, size_effect
from dpsize_lib.report.guarantee_table import guarantee_table
from dpsize_lib.report.page import render_page
from dpsize_lib.report.score_tables import dataset_table
from dpsize_lib.report.statistics_tables import Statistics
from dpsize_lib.storage import read_frames, write_text

with workflow_job() as job:
    figure, guarantees, exposure, fidelity, *score_files = job.inputs
    scores, config = read_frames(score_files), job.settings["config"]
    statistics = Statistics.of(observations(scores, AnalysisSettings(**config["analysis"])))
    tables = [
        *(dataset_table(rows) for _, rows in scores.groupby(["dataset", "classifier"], sort=False)),
        statistics.regression_table(),
        statistics.dunn_table(),
        guarantee_table(pd.read_csv(guarantees, float_precision="round_trip")),
        exposure_table(pd.read_csv(exposure, float_precision="round_trip")),
        fidelity_table(pd.read_csv(fidelity)),
    ]
    finding, warnings = size_effect(statistics), cautions(scores)
    write_text(render_page(finding, warnings, figure, tables, config), job.outputs[0])
    write_text("".join(f"{line}\n" for line in [finding, *(f"- {w}" for w in warnings)]), job.outputs[1])
