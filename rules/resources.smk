# What each job asks for. None of it shapes a result, so a change here reruns nothing.

from dpsize_lib.config.plugins import stage_of
from dpsize_lib.jobs.sizing import Sizing, job_threads, model_imports

sizing = Sizing(study.config)


def model_gpus():
    """Return how many GPUs a job with a model gets."""
    return 0 if study.config.device == "cpu" else 1


def threads_of(rule_name):
    """Return the function that gives a job of this rule its threads."""
    return lambda wildcards: job_threads(
        study, planned_job(rule_name, wildcards), workflow.resource_settings.cores
    )


def gpus_of(rule_name):
    """Return the function that gives a job of this rule a GPU if it runs a model."""

    def gpus(wildcards):
        runs_model = model_imports(planned_job(rule_name, wildcards)) is not None
        return model_gpus() if runs_model else 0

    return gpus


def job_rows(wildcards):
    """Return the rows of the job's dataset at its size, or its share of them if it is one of several parts."""
    fields = dict(wildcards.items())
    if "dataset" not in fields:
        return 0
    rows = sizing.sample_rows(fields["dataset"], float(fields.get("size", 1)))
    return rows // int(fields.get("parts", 1))


def rows_of_rewrite(wildcards):
    """Return the rows of a whole rewrite. Joining parts is allowed as much as rewriting one of them."""
    parts = planned_job("privatize_dataset", wildcards).specification.parts
    return job_rows(wildcards) // max(1, len(parts))


def training_steps(wildcards):
    return planned_job("adapt_bart", wildcards).settings["adapt"]["steps"]


def own_stage(wildcards):
    """Return the stage of the job's classifier if it has one, and otherwise that of its mechanism."""
    if "classifier" in wildcards.keys():
        return stage_of(study.config.classifiers[wildcards.classifier])
    return stage_of(study.variant(wildcards.variant).settings)


def allowance(stage=own_stage, rows=job_rows):
    """Return a rule's memory and run time, which grow with the rows and with each attempt.

    `stage` is the name of an allowance in jobs/sizing.py, or a function of the wildcards that returns one.
    """

    def resource(estimate):
        def amount(wildcards, attempt):
            name = stage(wildcards) if callable(stage) else stage
            return estimate(name, rows(wildcards), attempt)

        return amount

    return {"mem_mb": resource(sizing.memory), "runtime": resource(sizing.minutes)}
