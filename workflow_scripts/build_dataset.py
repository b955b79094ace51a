"""Read a user's file, build one of the paper's corpora, or take a subset of another dataset."""

import json
import os
from pathlib import Path

from dpsize_lib.config import parse
from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.config.study import DatasetSettings
from dpsize_lib.corpora.datasets import from_dataset, from_file, write_dataset
from dpsize_lib.corpora.download import downloaded_files
from dpsize_lib.corpora.paper.builders import build_corpus
from dpsize_lib.corpora.paper.sources import copied_files
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    source, malformed_at = parse(DatasetSettings, job.settings["source"]), list[str]()
    downloaded = downloaded_files(*job.inputs) if "download" in job.settings else []
    own = list[Path]()
    if isinstance(source, SubsetDataset):
        frame, dropped = from_dataset(
            read_frame(job.input("dataset", dataset=source.subset_of)), source, job.settings["seed"]
        )
    elif isinstance(source, FileDataset):
        source = source.with_filters(json.loads(os.environ["DPSIZE_FILTERS"])[job.settings["dataset"]])
        (frame, dropped), own = from_file(source, job.threads, downloaded), source.files
    else:
        # Snakemake is not told of a path with braces.
        frame, tally = build_corpus(source, downloaded or job.inputs or copied_files(source), job.threads)
        dropped, malformed_at = tally.dropped, tally.malformed_at
    write_dataset(frame, dropped, job.settings, job.output, malformed_at, job.threads, own)
