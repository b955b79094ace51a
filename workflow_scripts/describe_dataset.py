"""Write a dataset's card."""

from dpsize_lib.analysis.published import published_datasets
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.report.card import dataset_card
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    name = job.settings["dataset"]
    path = job.input("dataset")
    paper = published_datasets().to_dict("index").get(name, {})
    dataset_card(name, read_frame(path), read_record(path)["summary"], paper).write(job.outputs)
