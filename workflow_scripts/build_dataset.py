"""Read a user's file, build one of the paper's corpora, or take a subset of another dataset."""

from pathlib import Path

from dpsize_lib.config import parse
from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.config.study import DatasetSettings
from dpsize_lib.corpora.datasets import from_dataset, from_file, write_dataset
from dpsize_lib.corpora.download import downloaded_files
from dpsize_lib.corpora.paper.builders import build_corpus
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    source = parse(DatasetSettings, job.settings["source"])
    downloaded = downloaded_files(*job.inputs) if "download" in job.settings else []
    malformed_at: list[str] = []
    if isinstance(source, SubsetDataset):
        parent = read_frame(job.input("dataset", dataset=source.subset_of))
        frame, dropped = from_dataset(parent, source, job.settings["seed"])
    elif isinstance(source, FileDataset):
        source = source.with_filters(job.unrecorded.get("filters", {}))
        frame, dropped = from_file(source, job.threads, downloaded)
    else:
        files = downloaded or list(map(Path, job.unrecorded["files"]))
        frame, tally = build_corpus(source, files, job.threads)
        dropped = tally.dropped
        malformed_at = tally.malformed_at
    write_dataset(frame, dropped, job.settings, job.output, malformed_at, job.threads)
