# What a cluster's nodes and its failures would otherwise not be told. docs/development.md lists these calls.

import os

import snakemake_executor_plugin_slurm
from snakemake.jobs import GroupJob

# A node that does not know the groups starts one Snakemake for each job in a group, and runs them in turn.
snakemake_executor_plugin_slurm.common_settings.pass_group_args = True

# A node would work out its jobs' threads from the cores that it sees, and not from those that were asked for.
if workflow.is_main_process:
    os.environ["DPSIZE_CORES"] = str(workflow.resource_settings.cores or "")
elif os.getenv("DPSIZE_CORES"):
    use_cores(int(os.environ["DPSIZE_CORES"]))


def log_group_error(group, msg=None, **details):
    """Report each job of a failed group with the executor's reason, which Snakemake's own report drops."""
    for job in sorted(group.jobs, key=lambda job: job.rule.name):
        job.log_error(msg, group=group.groupid, **details)


GroupJob.log_error = log_group_error
