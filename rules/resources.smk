# What each job asks for. None of it shapes a result, so a change here reruns nothing.

import json
import math

from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.config.plugins import runs_model, stage_of
from dpsize_lib.study.sizing import MODEL_STAGES, Sizing

sizing = Sizing(study.config)
os.environ.update(DPSIZE_MODEL_STAGES=json.dumps(MODEL_STAGES))


def dataset_threads(wildcards):
    """The paper's corpora take all cores; a user's file needs one."""
    is_corpus = isinstance(study.config.datasets[wildcards.dataset], CorpusDataset)
    return (workflow.resource_settings.cores or 8) if is_corpus else 1


def model_threads():
    """Half the cores: two model jobs side by side keep a CPU busier than one on all of it."""
    return max(1, min(8, (workflow.resource_settings.cores or 16) // 2))


def model_gpus():
    return int(study.config.device != "cpu")


def job_options(wildcards):
    """The settings of the job's classifier if it has one, and otherwise of its mechanism."""
    if "classifier" in wildcards.keys():
        return study.config.classifiers[wildcards.classifier]
    return study.variants[wildcards.variant].settings


def is_neural(wildcards):
    if "attack" in wildcards.keys():
        return study.attack_runs_model(wildcards.attack, wildcards.variant)
    return runs_model(job_options(wildcards))


def job_threads(wildcards):
    return model_threads() if is_neural(wildcards) else 1


def job_gpus(wildcards):
    return model_gpus() if is_neural(wildcards) else 0


def job_rows(wildcards):
    named = dict(wildcards.items())
    if "dataset" not in named:
        return 0
    rows = sizing.sample_rows(named["dataset"], float(named.get("size", 1)))
    return rows // int(named.get("parts", 1))


def allowance(stage=None, rows=job_rows):
    """Memory and run time, which grow with the rows and with each attempt. The stage is by default the job's type."""

    def stage_for(wildcards):
        return stage(wildcards) if callable(stage) else stage or stage_of(job_options(wildcards))

    def asked(measure):
        return lambda wildcards, attempt: measure(stage_for(wildcards), rows(wildcards), attempt)

    return {"mem_mb": asked(sizing.memory), "runtime": asked(sizing.minutes)}


def rewrite_parts(wildcards):
    output = study.texts_file(wildcards.dataset, wildcards.variant)
    return sizing.parts(wildcards.dataset, output, not workflow.remote_exec) if is_neural(wildcards) else []
