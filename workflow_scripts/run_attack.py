"""Run one of the study's chosen attacks against one variant."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.attack import run_attack

with workflow_job() as job:
    run_attack(job)
