"""How the benchmarks take time and memory, and the form of their results."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

DPSIZE = str(Path(sys.executable).with_name("dpsize"))
QUICK_VARIABLE = "DPSIZE_QUICK_BENCH"
"""It is set for the quick form, in which each benchmark has less to do."""


class Result(NamedTuple):
    """One row of the table of benchmarks."""

    stage: str
    baseline: str
    ratio: float
    """How dpsize compares with the baseline. Higher is better."""
    target: float
    """The least ratio that we aim for."""
    detail: str


class Cost(NamedTuple):
    """What a command took."""

    seconds: float
    peak_gigabytes: float
    """The peak over all its processes together, with shared pages counted once."""


def sized(full: int, quick: int) -> int:
    """Return an amount of work for the form of the benchmarks that is running."""
    return quick if os.getenv(QUICK_VARIABLE) else full


def seconds_of(work: Callable[[], object]) -> float:
    """Call `work`, and return how long it took."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(*contenders: Callable[[], object], rounds: int = 3) -> list[float]:
    """Return the median time of each contender.

    Each runs once to warm up. Then they take turns, so that a busy moment hits all alike.
    """
    for work in contenders:
        work()
    times = []
    for _ in range(rounds):
        times.append([seconds_of(work) for work in contenders])
    return np.median(times, axis=0).tolist()


def measure_command(arguments: Sequence[str], folder: Path) -> Cost:
    """Call `dpsize` with these arguments in `folder`, which gets its output as output.txt."""
    command = [DPSIZE, *arguments]
    start = time.perf_counter()
    peak_bytes = 0
    status = None
    with (folder / "output.txt").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while status is None:
            with suppress(psutil.Error):  # a process ended just now
                peak_bytes = max(peak_bytes, _bytes_in_use(process))
            with suppress(psutil.TimeoutExpired):
                # Looking takes time too, so it gets rarer as the command goes on.
                status = process.wait(min(5, 0.2 + (time.perf_counter() - start) / 20))
    if status != 0:
        sys.exit(f"{command} failed; see {log.name}")
    return Cost(time.perf_counter() - start, peak_bytes / 1e9)


def _bytes_in_use(process: psutil.Process) -> int:
    """Return the memory of a process and its descendants. Only Linux can count shared pages once."""
    total = 0
    for member in [process, *process.children(recursive=True)]:
        memory = member.memory_full_info()
        total += getattr(memory, "pss", memory.rss)
    return total
