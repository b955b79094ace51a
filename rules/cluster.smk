# Where a run on a cluster departs from Snakemake's own ways. docs/development.md lists these private calls.

from snakemake.jobs import GroupJob
from snakemake_executor_plugin_slurm import Executor as SlurmExecutor


def run_without_job_steps(executor):
    """Return no further arguments for a node's Snakemake, which then runs the jobs itself.

    With the executor's own, it would start another Snakemake through srun for each job, even in a group, and
    one at a time. That one would choose a job's threads by the cores that it sees, not by those asked for.
    """
    return ""


def log_group_error(group, msg=None, **details):
    """Report each job of a failed group with the executor's reason, which Snakemake's own report drops."""
    for job in sorted(group.jobs, key=lambda job: job.rule.name):
        job.log_error(msg, group=group.groupid, **details)


SlurmExecutor.additional_general_args = run_without_job_steps
GroupJob.log_error = log_group_error
