"""The steps of a study as a user sees them, how far each is, and the time that is left."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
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

_MAY_TAKE_HOURS = {
    "download_corpus",
    "adapt_bart",
    "privatize_dataset",
    "privatize_part",
    "synthesize",
    "embed_texts",
}
"""No other job says anything about these, or about the fits of a classifier other than the linear one."""
_SECONDS_OF_SHORT_JOB = (0.3, 3.0)
"""The least and the most that a job of the last step is taken to last, until one of its kind is timed."""
_WIDEST_DOUBT = 3.0
"""A forecast is shown only if its upper bound is at most so many times its lower one."""
_SHORTEST_SHOWN_SECONDS = 20.0
"""Below this, the last tables decide the time, and nothing has foretold theirs."""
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

        A budget hardly matters to the time, and neither does the mechanism whose texts a model reads.
        """
        attack, classifier, dataset = map(self.wildcards.get, ("attack", "classifier", "dataset"))
        mechanism = None
        if not classifier and self.rule != "embed_texts":
            mechanism = self.wildcards.get("variant", "").partition("-")[0]
        return (self.rule, attack, classifier, dataset, mechanism)

    @property
    def may_take_hours(self) -> bool:
        return self.rule in _MAY_TAKE_HOURS or self.wildcards.get("classifier", "linear") != "linear"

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
    """The least and the most seconds that something is likely to take."""

    least: float
    most: float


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
        self._seconds_of_finished = 0.0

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
        self._seconds_of_finished += duration
        self._done[task.step] += 1
        if self._done[task.step] == self.total[task.step]:
            return task.step
        return None

    def time_left(self, now: float) -> TimeLeft:
        """Add up the time that each job has left, and share it among the cores."""
        mean_durations: dict[Kind, dict[float, float]] = defaultdict(dict)
        for (kind, size), durations in self._durations.items():
            mean_durations[kind][size] = fmean(durations)
        least = []
        most = []
        for number, task in self.unfinished.items():
            left = self._time_left_of_job(number, mean_durations.get(task.kind), now)
            least.append((left.least, task.threads))
            most.append((left.most, task.threads))
        return TimeLeft(_span(least, self._cores), _span(most, self._cores))

    def _time_left_of_job(
        self, number: int, mean_by_size: Mapping[float, float] | None, now: float
    ) -> TimeLeft:
        """Go by the job's own forecast, or else by the finished jobs of its kind.

        A job of a new kind may take no time, or twice as long as the average so far. One that is overdue may
        take as long again.
        """
        forecast = self._forecast_by_job(number)
        if forecast is not None:
            return TimeLeft(forecast, forecast)
        task = self.unfinished[number]
        if mean_by_size:
            usual = _usual_duration(task.size, mean_by_size)
        elif task.may_take_hours or not self._done:
            usual = TimeLeft(0.0, math.inf)
        elif task.step == REST:
            usual = TimeLeft(*_SECONDS_OF_SHORT_JOB)
        else:
            usual = TimeLeft(0.0, 2 * self._seconds_of_finished / self._done.total())
        elapsed = now - self._running_since.get(number, now)
        most = usual.most - elapsed if elapsed < usual.most else elapsed
        return TimeLeft(max(0.0, usual.least - elapsed), most)

    def _forecast_by_job(self, number: int) -> float | None:
        """Return the seconds left that a running job last recorded, if it has."""
        log = self.unfinished[number].log
        if log is None or number not in self._running_since:
            return None
        return read_seconds_left(log)

    def shown_seconds(self, now: float) -> float | None:
        """Return the time left, or None while that could be wrong by a factor of two."""
        least, most = self.time_left(now)
        if least < _SHORTEST_SHOWN_SECONDS or most > _WIDEST_DOUBT * least:
            return None
        return math.sqrt(least * most)

    def describe(self, now: float) -> str:
        """Return a line such as "Rewrites 1/3, 4 of 40 jobs; about 2 min left"."""
        running_steps = dict.fromkeys(self.unfinished[number].step for number in self._running_since)
        counts = [f"{step} {self._done[step]:,}/{self.total[step]:,}" for step in running_steps]
        counts.append(f"{self._done.total():,} of {self.total.total():,} jobs")
        line = ", ".join(counts)
        seconds = self.shown_seconds(now)
        return line if seconds is None else f"{line}; about {format_duration(seconds)} left"


def _span(jobs: Sequence[tuple[float, int]], cores: int) -> float:
    """Return how long jobs of these seconds and threads take on so many cores."""
    core_seconds = sum(seconds * threads for seconds, threads in jobs)
    return max([core_seconds / cores, *(seconds for seconds, _ in jobs)])


def _usual_duration(size: float, mean_by_size: Mapping[float, float]) -> TimeLeft:
    """Return the duration at the nearest size that was timed, and that duration in proportion to the size.

    The truth lies between the two, since some of a job's time is start-up.
    """
    nearest = min(mean_by_size, key=lambda timed_size: abs(timed_size - size))
    duration = mean_by_size[nearest]
    return TimeLeft(*sorted([duration, duration * size / nearest]))
