"""The paper's small study with no attacks: how much of its time is work, and how well it was planned."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from timing import Result, run_measured

from dpsize_lib.cli import workflow_folder
from dpsize_lib.plan import plan
from dpsize_lib.runtime.job import USAGE_PREFIX

FOLDER = Path("results/benchmarks/study")


def _work(log: str) -> float:
    """Core-seconds inside a job's body, less the imports that Python reports from there."""
    usage = json.loads(log.rpartition(USAGE_PREFIX)[2].splitlines()[0])
    imports = sum(map(int, re.findall(r"import time: +(\d+) \|", log))) / 1e6
    return usage["threads"] * max(0.0, usage["seconds"] - imports)


def measure() -> Iterator[Result]:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    os.chdir(FOLDER)
    cores = os.cpu_count() or 1
    files = [workflow_folder() / "config/paper_small.yaml", Path("no_attacks.yaml")]
    files[1].write_text("attacks: []")
    expected = plan(workflow_folder(), files, cores).data[["hours", "megabytes"]].sum()
    command = [str(Path(sys.executable).with_name("dpsize")), "run", "--configfile", *map(str, files)]
    wall, peak = run_measured(command, Path(), os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    work = sum(_work(log.read_text()) for log in Path("results/paper_small/logs").rglob("*.log"))
    yield Result(
        "Small study of the paper",
        "its own total time",
        work / cores / wall,
        0.75,
        f"{wall / 60:.1f} min, {peak:.1f} GB",
    )

    disk = sum(path.stat().st_size for path in Path("results/paper_small").rglob("*") if path.is_file()) / 1e6
    for name, planned, real in (
        ("minutes", 60 * expected["hours"], wall / 60),
        ("MB", expected["megabytes"], disk),
    ):
        closeness = 1 - abs(planned - real) / real
        yield Result(
            "dpsize plan",
            f"the {name} it takes, 1 less the error",
            closeness,
            0.7,
            f"{planned:.1f} for {real:.1f}",
        )
