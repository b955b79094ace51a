"""Read a user's file, build one of the paper's corpora, or take a subset of another dataset."""

from dpsize_lib.config import parse
from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.config.study import DatasetSettings
from dpsize_lib.corpora.builders import build_corpus
from dpsize_lib.corpora.datasets import from_dataset, from_file, write_dataset
from dpsize_lib.corpora.download import downloaded_files
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.launch.job import workflow_job

with workflow_job() as job:
    source, malformed_at = parse(DatasetSettings, job.settings["source"]), list[str]()
    files = downloaded_files(*job.inputs) if "download" in job.settings else job.inputs
    if isinstance(source, SubsetDataset):
        frame, dropped = from_dataset(
            read_frame(job.input("dataset", dataset=source.subset_of)), source, job.settings["seed"]
        )
    elif isinstance(source, FileDataset):
        frame, dropped = from_file(source, job.threads, files)
    else:
        frame, tally = build_corpus(source, files, job.threads)
        dropped, malformed_at = tally.dropped, tally.malformed_at
    write_dataset(frame, dropped, job.settings, job.output, malformed_at, job.threads)
