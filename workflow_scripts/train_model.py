"""Fit a utility model or an attacker."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.train import train_model

with workflow_job() as job:
    train_model(job)
