"""What of a study is done. A file that is there but out of date counts as not done."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dpsize_lib.commands.steps import REST, STEPS
from dpsize_lib.formats.table import Table
from dpsize_lib.jobs.graph import JobGraph
from dpsize_lib.runtime.job_log import logged_errors
from dpsize_lib.store.specification import PlannedJob


def _count_by_step(jobs: Sequence[PlannedJob]) -> Counter[str]:
    return Counter(STEPS.get(job.rule, REST) for job in jobs)


class Status:
    """The jobs of a whole study, and those of them that are still to do."""

    def __init__(self, graph: JobGraph) -> None:
        self._graph = graph
        graph.preflight.compares_public_texts = False
        self._jobs = graph.all_jobs()
        self._pending = graph.pending_jobs(self._jobs)

    def current_files(self) -> set[Path]:
        return self._graph.current_files(self._jobs)

    def unfinished_steps(self) -> list[str]:
        """Return each step before the tables that has jobs left, with their number."""
        jobs_left = _count_by_step(self._pending)
        steps = [step for step in dict.fromkeys(STEPS.values()) if jobs_left[step]]
        return [f"{step.lower()} ({jobs_left[step]:,})" for step in steps]

    def table(self) -> Table:
        """Return how many jobs of each step are done."""
        study = self._graph.study
        totals = _count_by_step(self._jobs)
        jobs_left = _count_by_step(self._pending)
        steps = [step for step in dict.fromkeys([*STEPS.values(), REST]) if totals[step]]
        data = pd.DataFrame(
            [(step, totals[step] - jobs_left[step], totals[step]) for step in steps],
            columns=["step", "done", "jobs"],
        )
        if self._pending:
            notes = [
                f"{len(self._pending):,} jobs are left. 'dpsize run' does them, and 'dpsize report' shows "
                "what is there."
            ]
            notes += logged_errors(study.config.results / "logs", 0)
        else:
            notes = [f"The study is finished. The report is {study.results}/report.html"]
        cells = [[row.step, f"{row.done:,}", f"{row.jobs:,}"] for row in data.itertuples()]
        return Table(f"Status of {study.results}", data, ["Step", "Done", "Of"], cells, notes)
