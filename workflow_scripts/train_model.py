"""Fit a utility model or an attacker."""

from dpsize_lib.launch.job import workflow_job
from dpsize_lib.stages.train import train_model

with workflow_job() as job:
    train_model(job)
