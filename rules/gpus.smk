# How the jobs that get a GPU are scheduled.

from snakemake.resources import Resource


def for_gpu_jobs(value, gpus, otherwise):
    """A resource that is `value` for a job with a GPU, and for the rule's other jobs what it was."""

    def chosen(wildcards, input, threads, attempt, rulename, async_run):
        given = dict(input=input, threads=threads, attempt=attempt, rulename=rulename, async_run=async_run)
        if gpus.evaluate(wildcards, **given).value:
            return value
        return otherwise and otherwise.evaluate(wildcards, **given).value

    return chosen


for maker in workflow.rules:
    for key, value in study.config.gpu_resources.items() if "gpu" in maker.resources else ():
        before = maker.resources[key] if key in maker.resources else None
        maker.resources[key] = Resource(key, for_gpu_jobs(value, maker.resources["gpu"], before))


def take_turns_on_the_cards():
    """Left to the cores alone, many jobs would crowd one card. Only once a run starts is it known to be local."""
    limits = getattr(workflow.scheduler, "global_resources", None)
    if model_gpus() and limits is not None and "gpu" not in limits and (cards := visible_gpus()):
        limits["gpu"] = len(cards)
        workflow.register_resource("gpu", len(cards))
