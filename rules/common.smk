# What all rules share: the study, the job command, and the way errors reach the terminal.

import json
import os
import re
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from dpsize_lib.study.config import Config
from dpsize_lib.config import parse as parse_config  # Snakemake has a global named parse
from dpsize_lib.study.config import PUBLISHED_RESULTS
from dpsize_lib.corpora.paper.sources import yelp_instructions
from dpsize_lib.errors import ERROR_PREFIX, DpsizeError
from dpsize_lib.stages.fetch import all_fetched, hub_models
from dpsize_lib.runtime.job import as_logged, logged_errors, read_log
from dpsize_lib.runtime.launch import job_environment, start_local_run, visible_gpus
from dpsize_lib.ledger.place import release_names
from dpsize_lib.store.locks import claim_run, hold_results
from dpsize_lib.study.preflight import (
    Preflight,
    check_mechanism_files,
    check_model,
    check_writable,
)
from dpsize_lib.config.files import check_config_file, require_file
from dpsize_lib.disk.access import close, closed_bits
from dpsize_lib.store.paths import KINDS, ORIGINAL, withdraw_verdict
from dpsize_lib.study.layout import PAPER_TABLES
from dpsize_lib.study.jobs import Study
from dpsize_lib.study.rerun import changed_inputs
from dpsize_lib.study.sources import stored_record
from dpsize_lib.study.unsound import is_unsound
from dpsize_lib.study.versions import job_settings
from dpsize_lib.study.variants import adaptation_settings, adapted_model
from dpsize_lib.store.work import clear_finished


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


with plain_errors():
    for config_file in workflow.overwrite_configfiles or ():
        check_config_file(Path(config_file))
    study = Study(parse_config(Config, config))
preflight = Preflight(study.config)

RESULTS = study.results
LOGS = f"{RESULTS}/logs"
ENVIRONMENT = os.path.join(workflow.basedir, "envs", "dpsize.yaml")
OBSTACLES = []

# Paths reach the jobs through the environment. In a command's text they would make a moved checkout,
# or a new virtual environment, rerun everything.
use_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
os.environ.update(job_environment(Path(workflow.basedir, "workflow_scripts"), use_conda))
os.environ.update(
    DPSIZE_DEVICE=study.config.device,
    DPSIZE_RESULTS=RESULTS,
    DPSIZE_CONFIG_FILES=json.dumps(list(map(os.path.relpath, workflow.overwrite_configfiles or ()))),
    DPSIZE_FILTERS=study.filter_values(),
    DPSIZE_LONG_TEXTS=study.config.neighbors.long_texts,
)
CLOSED = closed_bits(study.private_files(), study.config.results)
os.umask(CLOSED | os.umask(0o077))
FETCHED = f"{RESULTS}/fetched.json"
if workflow.remote_exec and all_fetched(study, Path(FETCHED)):
    os.environ.update(HF_HUB_OFFLINE="1")

if workflow.is_main_process and not workflow.dryrun:
    with plain_errors():
        if claim_run([RESULTS, study.config.downloads.as_posix(), PUBLISHED_RESULTS.as_posix()]):
            print("dpsize: note: Freed the locks of a run that died.", file=sys.stderr)
        hold_results(study.config.results)
        for sentence in changed_inputs(config):
            print(f"dpsize: note: {sentence}", file=sys.stderr)


def job_command(name):
    return (
        f'"$DPSIZE_PYTHON" "$DPSIZE_SCRIPTS"/{name}.py --input {{input:q}} --output {{output:q}} '
        "--log {log:q} --settings {params.settings:q} --threads {threads}"
    )


def any_of(names):
    """A wildcard constraint. An empty list matches no file."""
    return "|".join(map(re.escape, names)) or r"\0"


def table_files(name, folder=RESULTS):
    return multiext(f"{folder}/tables/{name}", ".csv", ".md", ".tex")


def figure_files(name, folder=RESULTS):
    return multiext(f"{folder}/figures/{name}", ".png", ".pdf", ".svg", ".csv")


def predictions(role, variant):
    return study.predictions_file("{dataset}", "{classifier}", role, variant, "{size}", "{seed}")


def paper_outputs():
    """Those of the paper's tables, and its figure, whose datasets this run selects."""
    if not study.config.paper_outputs:
        return []
    tables = [name for name, datasets in PAPER_TABLES.items() if set(datasets) <= set(study.selected)]
    files = [path for name in [*tables, "comparison"] for path in table_files(name)]
    return files + list(figure_files("figure1")) * ("table4" in tables)


def settled_jobs():
    return [job for job in workflow.dag.jobs if workflow.dag.finished(job) or not workflow.dag.needrun(job)]


def clear_work():
    outputs = [Path(job.output[0]) for job in settled_jobs() if job.output]
    clear_finished([*outputs, *study.config.downloads.glob("models/bart-*")])


PRIVATE_VARIANT = any_of(study.variants)


wildcard_constraints:
    dataset=any_of(study.config.datasets),
    variant=any_of([ORIGINAL, *study.variants]),
    size=any_of(study.sizes),
    classifier=any_of(study.config.classifiers),
    lists=any_of(study.config.word_lists),
    seed=r"\d+",


onstart:
    try:
        check_writable(study.config.results)
        if not OBSTACLES:
            study.config.results.mkdir(parents=True, exist_ok=True)
            hold_results(study.config.results)
            close((study.config.results / path.partition("/")[0] for path in KINDS.values()), CLOSED)
    except DpsizeError as error:
        OBSTACLES.append(str(error))
    if OBSTACLES:
        raise WorkflowError("\n".join(f"{ERROR_PREFIX}{line}" for line in OBSTACLES))
    if any(job.rule.name == "write_report" for job in workflow.dag.needrun_jobs()):
        withdraw_verdict(study.config.results)
    if workflow.local_exec:
        take_turns_on_the_cards()
        os.environ.update(start_local_run([1, model_threads()], bool(model_gpus()), warm=not use_conda))
    announce_start()


onsuccess:
    clear_work()
    announce_success()


onerror:
    clear_work()
    announce_failure()
