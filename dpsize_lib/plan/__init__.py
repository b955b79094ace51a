"""What a study still needs: the job graph says which jobs, and timed trials say how long each takes."""

import pandas as pd

from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.table import Table, fixed
from dpsize_lib.jobs.graph import JobGraph
from dpsize_lib.jobs.sizing import job_threads, model_imports, model_threads
from dpsize_lib.plan.costs import Costs
from dpsize_lib.plan.trials import Trials


def _cells(step: str, jobs: int, hours: float, megabytes: float) -> list[str]:
    return [step, f"{jobs:,}", fixed(hours, 3), f"{megabytes:,.0f}"]


def plan(graph: JobGraph, cores: int) -> Table:
    """Return the jobs, hours and megabytes that each step still needs on this many cores."""
    if cores < 1:
        raise DpsizeError("--cores must be at least 1.")
    trials = Trials(graph.study, model_threads(cores))
    costs = Costs(graph.study, trials)
    rows = []
    for job in graph.pending_jobs(graph.all_jobs()):
        cost = costs.of(job)
        # Jobs share the cores, and take turns on a GPU.
        # A model is timed with its usual threads, and takes as many core-seconds with more.
        threads = job_threads(graph.study, job, cores) if model_imports(job) is None else model_threads(cores)
        share = 1.0 if cost.on_gpu else threads / cores
        rows.append((cost.step, 1, cost.seconds * share / 3600, cost.disk_bytes / 1e6))
    data = pd.DataFrame(rows, columns=["step", "jobs", "hours", "megabytes"])
    data = data.groupby("step", as_index=False).sum().sort_values("hours", ascending=False)
    cells = [_cells(*row) for row in data.itertuples(index=False)]
    cells.append(_cells("Total", data["jobs"].sum(), data["hours"].sum(), data["megabytes"].sum()))
    notes = [f"With {cores} cores kept busy. Downloads are not counted.", *trials.notes]
    return Table("What the study still needs", data, ["Step", "Jobs", "Hours", "Disk (MB)"], cells, notes)
