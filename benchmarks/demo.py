"""The paper's small study with no attacks: how much of its time is work, and how well it was planned."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from timing import Result, measure_run

from dpsize_lib.opening import open_study_files
from dpsize_lib.plan import plan
from dpsize_lib.runtime.job_log import USAGE_PREFIX, logged_json
from dpsize_lib.runtime.launch import workflow_folder

FOLDER = Path("results/benchmarks/study")
RESULTS = Path("results/paper_small")
"""Where the study writes, inside `FOLDER`."""


def _core_seconds_of_work(log: Path) -> float:
    """Return the core-seconds inside a job's body, less the imports that Python reports from there."""
    usage = logged_json(log, USAGE_PREFIX)
    assert usage is not None, f"{log} is of a job that did not finish"
    import_microseconds = re.findall(r"import time: +(\d+) \|", log.read_text())
    import_seconds = sum(int(count) for count in import_microseconds) / 1e6
    return usage["threads"] * max(0.0, usage["seconds"] - import_seconds)


def _compare_with_plan(unit: str, planned: float, real: float) -> Result:
    closeness = 1 - abs(planned - real) / real
    baseline = f"the {unit} it takes, 1 less the error"
    return Result("dpsize plan", baseline, closeness, 0.7, f"{planned:.1f} for {real:.1f}")


def measure() -> Iterator[Result]:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    os.chdir(FOLDER)
    cores = os.cpu_count() or 1
    no_attacks = Path("no_attacks.yaml")
    no_attacks.write_text("attacks: []")
    config_files = [workflow_folder() / "config/paper_small.yaml", no_attacks]
    planned = plan(open_study_files(config_files), cores).data[["hours", "megabytes"]].sum()

    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    cost = measure_run(["--configfile", *map(str, config_files)], Path(), environment)
    minutes = cost.seconds / 60
    work = sum(_core_seconds_of_work(log) for log in (RESULTS / "logs").rglob("*.log"))
    detail = f"{minutes:.1f} min, {cost.peak_gigabytes:.1f} GB"
    yield Result("Small study of the paper", "its own total time", work / cores / cost.seconds, 0.75, detail)

    megabytes = sum(path.stat().st_size for path in RESULTS.rglob("*") if path.is_file()) / 1e6
    yield _compare_with_plan("minutes", 60 * planned["hours"], minutes)
    yield _compare_with_plan("MB", planned["megabytes"], megabytes)
