"""Run the attacker that was trained on original text against a variant."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.train import apply_attacker

with workflow_job() as job:
    apply_attacker(job)
