# How the jobs that get a GPU are scheduled.

from snakemake.resources import Resource, Resources

from dpsize_lib.runtime.launch import visible_gpus


def gpu_resources(gpus, resources):
    """Return a rule's `resources` with `gpu` added, and with the study's `gpu_resources` for jobs that get one.

    `gpus` is the number of GPUs that a job gets, or a function of its wildcards that returns the number.
    """
    # What a rule sets hides --default-resources from all its jobs, so those without a GPU get them here.
    defaults = workflow.resource_settings.default_resources or Resources.default("bare")
    combined = {**resources, "gpu": gpus}
    # This gives sizes the names that the rules use, such as mem_mb for mem.
    for_gpu_jobs = Resources.from_mapping(study.config.gpu_resources)
    for name, value in for_gpu_jobs.unwrapped_items():
        if name in combined:
            without_gpu = Resource(name, combined[name])
        elif name in defaults:
            without_gpu = defaults[name]
        elif name.endswith("_mb"):
            without_gpu = Resource(name, 0)  # Snakemake refuses None for a size
        else:
            without_gpu = Resource(name, None)
        combined[name] = resource_by_gpu(gpus, value, without_gpu)
    return combined


def resource_by_gpu(gpus, with_gpu, without_gpu):
    """Return a resource function that gives the value `with_gpu`, or evaluates the `Resource` `without_gpu`."""

    def choose(wildcards, input, threads, attempt, rulename, async_run):
        count = gpus(wildcards) if callable(gpus) else gpus
        if count:
            return with_gpu
        return without_gpu.evaluate(
            wildcards, input=input, threads=threads, attempt=attempt, rulename=rulename, async_run=async_run
        ).value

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
