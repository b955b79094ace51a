"""The default study, and the commands that read it."""

import subprocess
from collections.abc import Iterator
from functools import partial

from studies import CORES, fresh_folder, run_study
from timing import DPSIZE, Result, median_seconds

GOAL_SECONDS = {"demo": 120, "status": 4.0, "recommend": 2.3}


def measure() -> Iterator[Result]:
    study = run_study(fresh_folder("demo"))
    seconds = study.cost.seconds
    yield Result("make demo", "two minutes", GOAL_SECONDS["demo"] / seconds, 1, study.summary)
    work_share = study.core_seconds().total() / CORES / seconds
    yield Result("make demo, time inside jobs", "the wall time of all cores", work_share, 0.75, "")
    yield from study.time_left()

    for command in ("status", "recommend"):
        run = partial(subprocess.run, [DPSIZE, command], cwd=study.folder, check=True, capture_output=True)
        [seconds] = median_seconds(run)
        goal = GOAL_SECONDS[command]
        yield Result(f"dpsize {command}", f"{goal:g} s", goal / seconds, 1, f"{seconds:.1f} s")
