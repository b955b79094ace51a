"""Why jobs failed, as their own logs and a cluster's scheduler tell it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dpsize_lib.commands.steps import Task
from dpsize_lib.errors import ERROR_PREFIX
from dpsize_lib.runtime.job_log import error_lines

_FINAL_STATE = re.compile(r"SLURM status is: '(\w+)'")
_REFUSAL = re.compile(r"sbatch failed\. The error message was '(.*?)'\.\n", re.DOTALL)
_STOCK_ADVICE = "For further error details"
_SLURM_ERROR_LINE = re.compile(r"^(?:slurmstepd\S*:|srun:|\[\S+\]) error: .*", re.MULTILINE)
"""Some clusters tell of a memory kill only in such a line, and give the job a state that does not name it."""
_MOST_SLURM_LINES = 3


@dataclass(frozen=True)
class Failure:
    """One failed attempt at a job."""

    task: Task
    cluster_reason: str | None = None
    """The sentence that says why a cluster refused or ended the job, or None if the job ran here."""
    cluster_log: Path | None = None

    @classmethod
    def of(cls, task: Task, event: Mapping[str, Any]) -> "Failure":
        """Return the failure that Snakemake reports in the fields of a job's error event."""
        if not event["rule_msg"]:
            return cls(task)
        extras = event["aux"]
        job = (
            f"a job of the group {extras['group']}" if "group" in extras else f"a job of the rule {task.rule}"
        )
        # The executor puts the cluster's log after the job's own. A job that was refused has none.
        cluster_log = Path(event["log"][-1]) if "external_jobid" in extras else None
        return cls(task, _cluster_reason(event["rule_msg"], job), cluster_log)

    def causes(self) -> dict[str, list[str]]:
        """Return each error sentence, with the lines that say where to read more."""
        own_errors = error_lines(self.task.log) if self.task.log else []
        own_log = f"Its log is {self.task.log}"
        if self.cluster_reason is None:
            return {sentence: [own_log] for sentence in own_errors}
        if self.cluster_log is None or not self.cluster_log.is_file():
            return {ERROR_PREFIX + self.cluster_reason: []}

        # The job's own log may be that of an earlier attempt, but the cluster's has the errors of this one.
        cluster_log = f"SLURM's log is {self.cluster_log}"
        causes = {}
        for sentence in error_lines(self.cluster_log):
            causes[sentence] = [own_log, cluster_log] if sentence in own_errors else [cluster_log]
        if not causes:
            slurm_lines = _SLURM_ERROR_LINE.findall(self.cluster_log.read_text(errors="replace"))
            causes[ERROR_PREFIX + self.cluster_reason] = [*slurm_lines[:_MOST_SLURM_LINES], cluster_log]
        return causes


def _cluster_reason(message: str, job: str) -> str:
    """Return the executor's message as one sentence, without the job's number and its whole command."""
    if state := _FINAL_STATE.search(message):
        return f"SLURM ended {job} with the state {state[1]}."
    if refusal := _REFUSAL.search(message):
        return f"SLURM refused {job}: {'; '.join(refusal[1].splitlines())}"
    return f"The cluster did not finish {job}: {' '.join(message.partition(_STOCK_ADVICE)[0].split())}"


def distinct_causes(failures: Iterable[Failure]) -> dict[str, list[str]]:
    """Return each error sentence once, with the fullest account that any of the failures gives of it."""
    causes: dict[str, list[str]] = {}
    for failure in failures:
        for sentence, details in failure.causes().items():
            causes[sentence] = max(details, causes.get(sentence, []), key=len)
    return causes
