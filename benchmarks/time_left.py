"""How near the terminal's time left came to the truth, by replaying a finished run's log."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from dpsize_lib.commands.steps import Tally, Task

_MOMENTS = 200
_FIRST_SHARE = 0.1
"""Forecasts count from this share of the run's time on."""
_JOB = re.compile(r"^\[(.+)\]\n(?:local)?rule (\w+):\n((?:    .*\n)+)", re.MULTILINE)
_END = re.compile(r"^\[(.+)\]\nFinished jobid: (\d+)", re.MULTILINE)


class Event(NamedTuple):
    """A job starts or ends."""

    time: float
    is_end: bool
    job: int


class Forecasts(NamedTuple):
    """What the terminal would have shown at moments that are spread evenly over a run."""

    shown_share: float
    worst_factor: float
    """The largest ratio between a forecast and the truth, in either direction."""


def _time(stamp: str) -> float:
    return datetime.strptime(stamp, "%a %b %d %H:%M:%S %Y").timestamp()


def _read_log(log: Path) -> tuple[dict[int, Task], list[Event]]:
    """Return the jobs of one of Snakemake's logs by their numbers, and their events in order of time."""
    text = log.read_text()
    tasks = {}
    events = []
    for stamp, rule, details in _JOB.findall(text):
        fields = dict(re.findall(r"    (\w+): (.*)", details))
        wildcards = dict(re.findall(r"(\w+)=([^,]+)", fields.get("wildcards", "")))
        number = int(fields["jobid"])
        tasks[number] = Task(rule, wildcards, int(fields.get("threads", 1)), None)
        events.append(Event(_time(stamp), False, number))
    events += [Event(_time(stamp), True, int(number)) for stamp, number in _END.findall(text)]
    return tasks, sorted(events)


def _replay(log: Path, cores: int) -> Iterator[tuple[float | None, float]]:
    """Yield the forecast, if one is shown, and the true seconds left at each moment."""
    tasks, events = _read_log(log)
    tally = Tally(tasks, cores)
    start = events[0].time
    end = events[-1].time
    for moment in range(round(_FIRST_SHARE * _MOMENTS), _MOMENTS):
        now = start + (end - start) * moment / _MOMENTS
        while events[0].time <= now:
            event = events.pop(0)
            (tally.finish if event.is_end else tally.start)(event.job, event.time)
        yield tally.shown_seconds(now), end - now


def replay_forecasts(log: Path, cores: int) -> Forecasts:
    """Replay a run. The log has whole seconds, and lacks the forecasts that long jobs make themselves."""
    moments = list(_replay(log, cores))
    factors = [max(shown / true, true / shown) for shown, true in moments if shown]
    return Forecasts(len(factors) / len(moments), max(factors, default=1.0))
