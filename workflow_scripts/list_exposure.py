"""Tabulate what each guarantee comes to on each dataset."""

import pandas as pd

from dpsize_lib.fidelity import measure_exposure
from dpsize_lib.job import workflow_job
from dpsize_lib.mechanisms import mechanism_for_job
from dpsize_lib.report.fidelity_tables import exposure_table
from dpsize_lib.storage import read_frame

with workflow_job() as job:
    rows = []
    for path, (dataset, variants) in zip(job.inputs, job.settings["datasets"].items(), strict=False):
        frame = read_frame(path)
        for variant in variants:
            measured = measure_exposure(frame, mechanism_for_job(variant, "cpu"))
            rows.append({"dataset": dataset, "variant": variant["variant"], **measured})
    exposure_table(pd.DataFrame(rows)).write(job.outputs)
