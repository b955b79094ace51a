"""`dpsize plan` beside what the paper's small study takes, with no attacks."""

import os
from collections.abc import Iterator

import yaml
from studies import CORES, fresh_folder, run_study
from timing import Result

from dpsize_lib.opening import open_study
from dpsize_lib.plan import plan
from dpsize_lib.runtime.launch import workflow_folder


def _compare_with_plan(unit: str, planned: float, real: float) -> Result:
    closeness = 1 - abs(planned - real) / real
    baseline = f"the {unit} it takes, 1 less the error"
    return Result("dpsize plan", baseline, closeness, 0.7, f"{planned:.1f} for {real:.1f}")


def measure() -> Iterator[Result]:
    folder = fresh_folder("planning")
    os.chdir(folder)
    config_file = workflow_folder() / "config/paper_small.yaml"
    config = yaml.safe_load(config_file.read_text()) | {"attacks": []}
    planned = plan(open_study(config, [config_file]), CORES).data[["hours", "megabytes"]].sum()

    study = run_study(folder, config)
    files = [path for path in (folder / config["results"]).rglob("*") if path.is_file()]
    yield _compare_with_plan("minutes", 60 * planned["hours"], study.cost.seconds / 60)
    yield _compare_with_plan("MB", planned["megabytes"], sum(path.stat().st_size for path in files) / 1e6)
    yield from study.time_left()
