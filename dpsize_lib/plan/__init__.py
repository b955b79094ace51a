"""What a study still needs: Snakemake says which jobs, and a few timed batches say how long each takes."""

import json
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.table import Table, fixed
from dpsize_lib.plan.costs import Costs, PlannedJob
from dpsize_lib.runtime.launch import reported_errors, snakemake_command
from dpsize_lib.study.config import load_config
from dpsize_lib.study.jobs import Study


def pending_jobs(workflow: Path, files: Sequence[Path], cores: int, *flags: str) -> list[PlannedJob]:
    command = snakemake_command(workflow)
    command += [f"--cores={cores}", *flags, "--dry-run", "--printshellcmds", "--configfile", *map(str, files)]
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    lines = run.stdout.splitlines()
    if run.returncode:
        raise DpsizeError(reported_errors(lines))
    jobs = []
    for words in (shlex.split(line[line.index('"$') :]) for line in lines if '"$DPSIZE_PYTHON"' in line):
        output, settings, threads = (
            words[words.index(f"--{key}") + 1] for key in ("output", "settings", "threads")
        )
        joins = any(".parts/" in word for word in words[: words.index("--output")])
        script = "join_parts" if joins else Path(words[1]).stem
        jobs.append(PlannedJob(script, Path(output), json.loads(settings), int(threads)))
    return jobs


def plan(workflow: Path, files: Sequence[Path], cores: int) -> Table:
    """Its `data` has the jobs, hours and megabytes of each step."""
    if cores < 1:
        raise DpsizeError("--cores must be at least 1.")
    files = files or [workflow / "config" / "config.yaml"]
    jobs = pending_jobs(workflow, files, cores)
    costs = Costs(Study(load_config(files)), jobs)
    rows = []
    for job in jobs:
        cost = costs.of(job)
        # Jobs share the cores, and take turns on a GPU.
        share = 1.0 if cost.on_gpu else job.threads / cores
        rows.append((cost.step, 1, cost.seconds * share / 3600, cost.size / 1e6))
    data = pd.DataFrame(rows, columns=["step", "jobs", "hours", "megabytes"])
    data = data.groupby("step", as_index=False).sum().sort_values("hours", ascending=False)
    total: tuple[Any, ...] = ("Total", *(data[name].sum() for name in data.columns[1:]))
    cells = [
        [step, f"{count:,}", fixed(hours, 3), f"{megabytes:,.0f}"]
        for step, count, hours, megabytes in [*data.itertuples(index=False), total]
    ]
    notes = [f"With {cores} cores kept busy. Downloads are not counted.", *costs.notes]
    return Table("What the study still needs", data, ["Step", "Jobs", "Hours", "Disk (MB)"], cells, notes)
