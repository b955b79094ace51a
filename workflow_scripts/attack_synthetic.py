"""Attack a synthetic file, and measure how well it fits the corpus."""

from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.attack_synthetic import attack_synthetic

with workflow_job() as job:
    attack_synthetic(job)
