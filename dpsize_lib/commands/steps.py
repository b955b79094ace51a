"""The steps of a study as a user sees them, how far each is, and the time that is left."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from dpsize_lib.runtime.progress import read_seconds_left

STEPS = {
    "download_corpus": "Downloads",
    "build_dataset": "Datasets",
    "build_word_lists": "Word lists",
    "adapt_bart": "Adapted models",
    "privatize_dataset": "Rewrites",
    "privatize_part": "Rewrites",
    "join_parts": "Rewrites",
    "synthesize": "Synthetic files",
    "replay_dataset": "Replays",
    "split_dataset": "Samples",
    "subsample_variant": "Samples",
    "train_model": "Fits and attacks",
    "train_attacker": "Fits and attacks",
    "apply_attacker": "Fits and attacks",
    "run_attack": "Fits and attacks",
    "attack_synthetic": "Fits and attacks",
    "embed_texts": "Embeddings",
    "embed_public_texts": "Embeddings",
    "rank_neighbors": "Neighbour ranks",
    "inspect_file": "Whole files",
    "audit_variant": "Audits",
}
"""The step that each rule or script belongs to."""
REST = "Tables and report"
"""The step of every other rule. Its jobs are short."""

_SECONDS_OF_UNTIMED_JOB = 2.0
Kind = tuple[str | None, ...]


@dataclass(frozen=True)
class Task:
    """What the terminal knows about one job."""

    rule: str
    wildcards: Mapping[str, str]
    threads: int
    log: Path | None

    @property
    def step(self) -> str:
        return STEPS.get(self.rule, REST)

    @property
    def kind(self) -> Kind:
        """What jobs share that take about equally long at one size.

        A budget hardly matters to the time, and neither does the mechanism whose texts a classifier reads.
        """
        attack, classifier, dataset = map(self.wildcards.get, ("attack", "classifier", "dataset"))
        mechanism = None if classifier else self.wildcards.get("variant", "").partition("-")[0]
        return (self.rule, attack, classifier, dataset, mechanism)

    @property
    def size(self) -> float:
        return float(self.wildcards.get("size", 1))


def format_duration(seconds: float) -> str:
    """Return a rough duration, such as "40 s", "12 min" or "2.5 h"."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


class TimeLeft(NamedTuple):
    """A forecast for the rest of a run."""

    seconds: float
    all_timed: bool
    """Whether there is a measurement for every long job. If not, the run may take much longer."""


class Tally:
    """Counts the jobs of a run by step, and forecasts the rest from the time that the finished ones took.

    Jobs go by Snakemake's numbers for them, and a number that is not among `tasks` is ignored.
    """

    def __init__(self, tasks: Mapping[int, Task], cores: int) -> None:
        self.unfinished = dict(tasks)
        self.total = Counter(task.step for task in tasks.values())
        self._done = Counter[str]()
        self._cores = cores
        self._running_since: dict[int, float] = {}
        self._durations: dict[tuple[Kind, float], list[float]] = defaultdict(list)

    def start(self, number: int, now: float) -> None:
        """Note that the job is running."""
        if number in self.unfinished:
            self._running_since[number] = now

    def fail(self, number: int) -> None:
        """Note that the job has stopped without finishing."""
        self._running_since.pop(number, None)

    def finish(self, number: int, now: float) -> str | None:
        """Note that the job has finished, and return its step if that is now complete."""
        if number not in self.unfinished:
            return None
        task = self.unfinished.pop(number)
        duration = now - self._running_since.pop(number, now)
        self._durations[task.kind, task.size].append(duration)
        self._done[task.step] += 1
        if self._done[task.step] == self.total[task.step]:
            return task.step
        return None

    def time_left(self, now: float) -> TimeLeft:
        """Add up each job's own forecast, or else the time that finished jobs of its kind took."""
        mean_durations: dict[Kind, dict[float, float]] = defaultdict(dict)
        for (kind, size), durations in self._durations.items():
            mean_durations[kind][size] = fmean(durations)
        core_seconds = 0.0
        longest = 0.0
        all_timed = True
        for number, task in self.unfinished.items():
            seconds = self._forecast_by_job(number)
            if seconds is None:
                usual = _SECONDS_OF_UNTIMED_JOB
                if task.kind in mean_durations:
                    usual = _usual_duration(task.size, mean_durations[task.kind])
                elif task.step != REST:
                    all_timed = False
                elapsed = now - self._running_since.get(number, now)
                seconds = max(0.0, usual - elapsed)
            core_seconds += seconds * task.threads
            longest = max(longest, seconds)
        return TimeLeft(max(longest, core_seconds / self._cores), all_timed)

    def _forecast_by_job(self, number: int) -> float | None:
        """Return the seconds left that a running job last recorded, if it has."""
        log = self.unfinished[number].log
        if log is None or number not in self._running_since:
            return None
        return read_seconds_left(log)

    def describe(self, now: float) -> str:
        """Return a line such as "Rewrites 1/3, 4 of 40 jobs; about 2 min left"."""
        running_steps = dict.fromkeys(self.unfinished[number].step for number in self._running_since)
        counts = [f"{step} {self._done[step]:,}/{self.total[step]:,}" for step in running_steps]
        counts.append(f"{self._done.total():,} of {self.total.total():,} jobs")
        time_left = self.time_left(now)
        duration = format_duration(time_left.seconds)
        forecast = f"about {duration}" if time_left.all_timed else f"{duration} or more"
        return f"{', '.join(counts)}; {forecast} left"


def _usual_duration(size: float, mean_by_size: Mapping[float, float]) -> float:
    """Return the duration at the nearest size that was timed, scaled down if that size is larger.

    It is never scaled up, since a small job's time may be all start-up.
    """
    nearest = min(mean_by_size, key=lambda timed_size: abs(timed_size - size))
    return mean_by_size[nearest] * min(1.0, size / nearest)
