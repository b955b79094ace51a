# How the jobs that get a GPU are scheduled.

from snakemake.resources import Resource, Resources

from dpsize_lib.runtime.gpu_request import slurm_gpu_request
from dpsize_lib.runtime.launch import visible_gpus

DEFAULT_RESOURCES = workflow.resource_settings.default_resources or Resources.default("bare")
# This gives sizes the names that the rules use, such as mem_mb for mem.
FOR_GPU_JOBS = {"gpu": 1, **dict(Resources.from_mapping(study.config.gpu_resources).unwrapped_items())}


def gpu_resources(gpus, resources):
    """Return a rule's `resources` with `gpu` added, and with the study's `gpu_resources` for jobs that get one.

    `gpus` is 1 if a job gets a GPU and otherwise 0, or a function of its wildcards that returns this.
    """
    combined = {**resources, "gpu": 0}
    for name in dict.fromkeys([*FOR_GPU_JOBS, "slurm_extra"]):
        if name in combined:
            usual = Resource(name, combined[name])
        elif name in DEFAULT_RESOURCES:
            usual = DEFAULT_RESOURCES[name]  # What a rule sets hides --default-resources from all its jobs.
        elif name.endswith("_mb"):
            usual = Resource(name, 0)  # Snakemake refuses None for a size
        else:
            usual = Resource(name, None)
        combined[name] = resource_by_gpu(gpus, name, usual)
    return combined


def resource_by_gpu(gpus, name, usual):
    """Return a resource function that evaluates the `Resource` `usual`, unless a GPU job has its own value."""

    @plain_errors()
    def choose(wildcards, input, threads, attempt, rulename, async_run):
        value = usual.evaluate(
            wildcards, input=input, threads=threads, attempt=attempt, rulename=rulename, async_run=async_run
        ).value
        gets_gpu = gpus(wildcards) if callable(gpus) else gpus
        if not gets_gpu:
            return value
        request = {name: value, **FOR_GPU_JOBS}
        if workflow.non_local_exec and workflow.executor_plugin.name == "slurm":
            request = slurm_gpu_request(request)
        return request[name]

    return choose


def cards_to_share():
    """Return the number of this machine's GPUs, or 0 if the study uses none or the user has set a limit."""
    if not model_gpus() or not workflow.is_main_process or workflow.output_settings.dryrun:
        return 0
    if "gpu" in workflow.resource_settings.resources:
        return 0
    return len(visible_gpus())


# Left to the cores alone, many jobs would crowd one card. The local scope exempts a cluster's jobs.
CARDS = cards_to_share()
if CARDS:
    workflow.register_resource("gpu", CARDS)

    resource_scopes:
        gpu="local",
