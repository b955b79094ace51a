"""Fetch one corpus's raw files."""

from dpsize_lib.corpora.download import download
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    download(job.settings["source"], job.output)
