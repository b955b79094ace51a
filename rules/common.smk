# What all rules share: the study, the command of a job, and the way errors reach the terminal.

import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import available_cpu_count

from dpsize_lib.config.files import check_config_file
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.errors import ERROR_PREFIX, DpsizeError
from dpsize_lib.jobs.datasets import models_are_fetched
from dpsize_lib.jobs.summaries import PAPER_TABLES
from dpsize_lib.opening import join_study, open_study
from dpsize_lib.runtime.launch import job_environment
from dpsize_lib.store.locks import claim_run, hold_results
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.study.config import PUBLISHED_RESULTS
from dpsize_lib.study.rerun import changed_inputs


@contextmanager
def plain_errors():
    """Stop with the error's sentence alone.

    Snakemake wraps whatever an input function raises in a traceback, SystemExit included. No job has
    started and no lock is held while it plans, so leaving at once is safe.
    """
    try:
        yield
    except (DpsizeError, OSError) as error:
        for line in str(error).splitlines():
            print(f"{ERROR_PREFIX}{line}", file=sys.stderr, flush=True)
        os._exit(1)


def print_note(sentence):
    print(f"dpsize: note: {sentence}", file=sys.stderr)


# A local run takes all cores. In the default profile, this would overrule the cores of a cluster's profile.
if workflow.resource_settings.cores is None and workflow.resource_settings.nodes is None:
    workflow.resource_settings.cores = available_cpu_count()
    workflow.register_resource("_cores", workflow.resource_settings.cores)

IS_REAL_RUN = workflow.is_main_process and not workflow.dryrun

with plain_errors():
    for config_file in CONFIG_FILES:
        check_config_file(config_file)
    if workflow.is_main_process:
        graph = open_study(config, CONFIG_FILES, ask_hub=IS_REAL_RUN)
    else:
        graph = join_study(config, CONFIG_FILES)
study = graph.study

RESULTS = study.results
LOGS = f"{RESULTS}/logs"
ENVIRONMENT = str(WORKFLOW / "envs" / "dpsize.yaml")
USE_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
CLOSED_BITS = closed_bits(study.private_files(), study.config.results)

os.environ.update(job_environment(WORKFLOW / "workflow_scripts", USE_CONDA))
os.umask(CLOSED_BITS | os.umask(0o077))
if workflow.remote_exec and models_are_fetched(study):
    os.environ.update(HF_HUB_OFFLINE="1")

if IS_REAL_RUN:
    with plain_errors():
        if claim_run([RESULTS, study.config.downloads.as_posix(), PUBLISHED_RESULTS.as_posix()]):
            print_note("Freed the locks of a run that died.")
        hold_results(study.config.results)
        for sentence in changed_inputs(config):
            print_note(sentence)


def job_command(script):
    """Return the command that runs a script of workflow_scripts/ on the job's order."""
    arguments = "--order {params.order:q} --log {log:q} --threads {threads}"
    return f'"$DPSIZE_PYTHON" "$DPSIZE_SCRIPTS"/{script}.py {arguments}'


def any_of(names):
    """Return a wildcard constraint that matches these names, or no file at all if there are none."""
    return "|".join(map(re.escape, names)) or r"\0"


REWRITTEN_VARIANT = any_of(name for name in study.repeats if not study.is_synthetic(name))
SYNTHETIC_VARIANT = any_of(filter(study.is_synthetic, study.repeats))


wildcard_constraints:
    dataset=any_of(study.config.datasets),
    variant=any_of([ORIGINAL, *study.repeats]),
    size=any_of(dict.fromkeys([*study.sizes, "1"])),  # The attacks on the whole file need all rows.
    classifier=any_of(study.config.classifiers),
    lists=any_of(study.config.word_lists),
    seed=r"\d+",
