"""What of a study is done. Snakemake is asked, so a file that is there but out of date counts as not done."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dpsize_lib.commands.steps import REST, STEPS
from dpsize_lib.formats.table import Table
from dpsize_lib.plan import pending_jobs
from dpsize_lib.plan.costs import PlannedJob
from dpsize_lib.runtime.job import logged_errors
from dpsize_lib.study.config import load_config
from dpsize_lib.study.jobs import Study


def _by_step(jobs: Sequence[PlannedJob]) -> Counter[str]:
    return Counter(STEPS.get(job.script, REST) for job in jobs)


class Status:
    def __init__(self, workflow: Path, files: Sequence[Path]) -> None:
        self._asked = workflow, files, 1
        self.pending, self.study = pending_jobs(*self._asked), Study(load_config(files))

    @property
    def finished(self) -> set[Path]:
        present = self.study.config.results.glob("*/**/[!.]*.*")
        return set(present) - {job.output for job in self.pending}

    @property
    def unfinished(self) -> list[str]:
        return [
            f"{step.lower()} ({count:,})" for step, count in _by_step(self.pending).items() if step != REST
        ]

    def table(self) -> Table:
        total, left = _by_step(pending_jobs(*self._asked, "--forceall")), _by_step(self.pending)
        steps = [step for step in dict.fromkeys([*STEPS.values(), REST]) if total[step]]
        data = pd.DataFrame(
            [(step, total[step] - left[step], total[step]) for step in steps],
            columns=["step", "done", "jobs"],
        )
        if self.pending:
            notes = [
                f"{len(self.pending):,} jobs are left. 'dpsize run' does them, and 'dpsize report' shows "
                "what is there."
            ]
            notes += logged_errors(self.study.config.results / "logs", 0)
        else:
            notes = [f"The study is finished. The report is {self.study.results}/report.html"]
        cells = [[row.step, f"{row.done:,}", f"{row.jobs:,}"] for row in data.itertuples()]
        return Table(f"Status of {self.study.results}", data, ["Step", "Done", "Of"], cells, notes)
