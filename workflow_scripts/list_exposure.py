"""Tabulate what each guarantee comes to on each dataset."""

import pandas as pd

from dpsize_lib.disk.storage import read_frame
from dpsize_lib.mechanisms import mechanism_for_job
from dpsize_lib.report.tables.fidelity import exposure_table
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.fidelity import measure_exposure

with workflow_job() as job:
    rows = []
    for dataset, variants in job.settings["datasets"].items():
        frame = read_frame(job.input("dataset", dataset=dataset))
        for variant in variants:
            measured = measure_exposure(
                frame, mechanism_for_job(variant, "cpu"), job.settings["persons"][dataset]
            )
            rows.append({"dataset": dataset, "variant": variant["variant"], **measured})
    exposure_table(pd.DataFrame(rows)).write(job.outputs)
