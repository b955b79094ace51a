"""The steps of a study as a user sees them, how far each is, and the time that is left."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

STEPS = {
    "download_corpus": "Downloads",
    "build_dataset": "Datasets",
    "build_word_lists": "Word lists",
    "adapt_bart": "Adapted models",
    **dict.fromkeys(["privatize_dataset", "privatize_part", "join_parts"], "Rewrites"),
    "replay_dataset": "Replays",
    "subsample_variant": "Samples",
    **dict.fromkeys(["train_model", "train_attacker", "apply_attacker", "run_attack"], "Fits and attacks"),
    "embed_texts": "Embeddings",
    "rank_neighbors": "Neighbour ranks",
    "inspect_file": "Whole files",
    "audit_variant": "Audits",
}
"""By rule or script."""
REST = "Tables and report"
_LEFT = re.compile(r"(?:(\d+):)?(\d+):(\d+) left$", re.MULTILINE)


@dataclass(frozen=True)
class Task:
    rule: str
    kind: tuple[str, ...]
    """What makes jobs of one rule take alike, the most telling first."""
    threads: int
    log: Path | None

    @property
    def step(self) -> str:
        return STEPS.get(self.rule, REST)

    @property
    def likenesses(self) -> list[tuple[str, ...]]:
        return [(self.rule, *self.kind[:length]) for length in range(len(self.kind), -1, -1)]

    def own_forecast(self) -> float | None:
        """The seconds left that a running job last wrote to its log."""
        found = _LEFT.findall(self.log.read_text(errors="replace")) if self.log and self.log.is_file() else []
        return (
            sum(int(part or 0) * unit for part, unit in zip(found[-1], (3600, 60, 1), strict=True))
            if found
            else None
        )


def span(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Tally:
    def __init__(self, tasks: Mapping[int, Task], cores: int) -> None:
        self.waiting, self.cores = dict(tasks), cores
        self.total, self.done = Counter(task.step for task in tasks.values()), Counter[str]()
        self.started: dict[int, float] = {}
        self._seconds: dict[tuple[str, ...], list[float]] = defaultdict(list)

    def start(self, number: int, now: float) -> None:
        if number in self.waiting:
            self.started[number] = now

    def finish(self, number: int, now: float) -> str | None:
        """The job's step, if that is now complete."""
        if not (task := self.waiting.pop(number, None)):
            return None
        seconds = now - self.started.pop(number, now)
        for likeness in task.likenesses:
            self._seconds[likeness].append(seconds)
        self.done[task.step] += 1
        return task.step if self.done[task.step] == self.total[task.step] else None

    def left(self, now: float) -> tuple[float, bool]:
        """Seconds, by the finished jobs that are most alike, and whether every long kind has been timed."""
        work, longest, timed = 0.0, 0.0, True
        means = {likeness: fmean(seconds) for likeness, seconds in self._seconds.items()}
        for number, task in self.waiting.items():
            usual = next((means[one] for one in task.likenesses if one in means), None)
            if number in self.started and (own := task.own_forecast()) is not None:
                seconds = own
            else:
                timed &= usual is not None or task.step == REST
                seconds = max(0.0, (usual or 2.0) - (now - self.started.get(number, now)))
            work, longest = work + seconds * task.threads, max(longest, seconds)
        return max(longest, work / self.cores), timed

    def line(self, now: float) -> str:
        running = dict.fromkeys(self.waiting[number].step for number in self.started)
        steps = "".join(f"{step} {self.done[step]:,}/{self.total[step]:,}, " for step in running)
        seconds, timed = self.left(now)
        return (
            f"{steps}{self.done.total():,} of {self.total.total():,} jobs; "
            f"{'about ' * timed}{span(seconds)}{' or more' * (not timed)} left"
        )
