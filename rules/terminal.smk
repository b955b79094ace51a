# What a run tells the terminal when it starts and ends. commands/terminal.py draws the quiet terminal.

import os
import sys
import time
from pathlib import Path

from dpsize_lib.commands.steps import Task
from dpsize_lib.commands.terminal import RunRequest, Schedule
from dpsize_lib.runtime.job_log import logged_errors

STARTED = time.time()
QUIET = os.getenv("DPSIZE_QUIET") == "1" and workflow.is_main_process


def is_whole_study():
    """Tell whether the user asked for everything, and not for some files or some part of the jobs."""
    settings = workflow.dag_settings
    if settings.until or settings.omit_from or settings.batch:
        return False
    return set(settings.targets) <= {"all"}


if QUIET and not workflow.output_settings.dryrun:
    logger.info(
        f"The results go to {study.config.results}.",
        extra={"request": RunRequest(study.config.results, is_whole_study)},
    )


def announce_start():
    """Give the quiet terminal the jobs to come, which Snakemake's own events only count."""
    if not QUIET:
        return
    tasks = {}
    for job in workflow.dag.needrun_jobs():
        if job.output:
            log = Path(job.log[0]) if job.log else None
            tasks[job.jobid] = Task(job.rule.name, dict(job.wildcards.items()), job.threads, log)
    if workflow.local_exec:
        cores = workflow.resource_settings.cores
    else:
        cores = workflow.resource_settings.nodes
    logger.info(f"{len(tasks)} jobs are to run.", extra={"schedule": Schedule(tasks, cores or 1)})


def announce_success():
    """Print the findings if this run wrote them. The quiet terminal has its own ending."""
    findings = Path(RESULTS, "findings.txt")
    if not QUIET and findings.exists() and findings.stat().st_mtime >= STARTED:
        print(f"\n{findings.read_text()}\nThe report is {RESULTS}/report.html", file=sys.stderr)


def announce_failure():
    """Repeat the jobs' errors, since Snakemake's own account of a failure pushes them off the screen."""
    if not QUIET:
        for line in logged_errors(Path(LOGS), STARTED):
            print(line, file=sys.stderr)
