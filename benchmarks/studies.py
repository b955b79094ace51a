"""What the benchmarks of whole studies share: running one in a fresh folder, and reading its logs."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from time_left import replay_forecasts
from timing import Cost, Result, measure_command

from dpsize_lib.runtime.job_log import USAGE_PREFIX, logged_json

CORES = os.cpu_count() or 1


def fresh_folder(name: str) -> Path:
    """Return an empty folder for a study. It stays afterwards, so that its logs can be read."""
    folder = Path("results/benchmarks", name).absolute()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


@dataclass(frozen=True)
class FinishedStudy:
    """A study that has run in a folder of its own."""

    folder: Path
    cost: Cost

    @property
    def summary(self) -> str:
        return f"{self.cost.seconds:.0f} s, {self.cost.peak_gigabytes:.1f} GB"

    def core_seconds(self) -> Counter[str]:
        """Return the time inside the jobs of each stage, times their threads."""
        by_stage = Counter[str]()
        for log in self.folder.glob("results/*/logs/**/*.log"):
            usage = logged_json(log, USAGE_PREFIX)
            assert usage is not None, f"{log} is of a job that did not finish"
            by_stage[usage["stage"]] += usage["threads"] * usage["seconds"]
        return by_stage

    def print_profile(self) -> None:
        """Say where the cores' time went. What lies outside the jobs is start-up, scheduling and waiting."""
        by_stage = self.core_seconds()
        by_stage["outside the jobs"] = round(CORES * self.cost.seconds - by_stage.total())
        parts = [f"{stage} {seconds:.0f}" for stage, seconds in by_stage.most_common()]
        print(f"Core-seconds of {self.folder.name}: {', '.join(parts)}", file=sys.stderr)

    def time_left(self) -> Iterator[Result]:
        """Yield how far the terminal's forecast was from the truth at its worst, if it showed one."""
        [log] = self.folder.glob(".snakemake/log/*")
        forecasts = replay_forecasts(log, CORES)
        if forecasts.shown_share:
            detail = f"shown {forecasts.shown_share:.0%} of the time"
            yield Result(
                f"Time left, {self.folder.name}", "the truth", 1 / forecasts.worst_factor, 0.5, detail
            )


def run_study(
    folder: Path, config: dict[str, Any] | None = None, targets: Sequence[str] = ()
) -> FinishedStudy:
    """Run a configuration in a folder, or without one the default study."""
    arguments = ["run", *targets]
    if config:
        (folder / "study.yaml").write_text(yaml.safe_dump({"results": "results/study", **config}))
        arguments += ["--configfile", "study.yaml"]
    study = FinishedStudy(folder, measure_command(arguments, folder))
    study.print_profile()
    return study
