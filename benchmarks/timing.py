"""What all benchmarks share: the text, the clock and the form of a result."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from dpsize_lib.config.datasets import FileDataset


class Result(NamedTuple):
    stage: str
    baseline: str
    ratio: float
    target: float
    detail: str


def corpus() -> pd.DataFrame:
    return pd.read_csv(FileDataset(bundled="sotu").file).sample(frac=1, random_state=0)


def spliced(rows: int) -> pd.DataFrame:
    """Any number of rows: the first half of one sentence, and the second of another by its speaker."""
    frame, rng = corpus().sort_values("president", kind="stable"), np.random.default_rng(0)
    words, each = [text.split() for text in frame["text"]], len(frame) // frame["president"].nunique()
    first = rng.integers(len(frame), size=rows)
    second = first // each * each + rng.integers(each, size=rows)
    halves = zip(map(words.__getitem__, first), map(words.__getitem__, second), strict=True)
    texts = [" ".join(one[: len(one) // 2] + other[len(other) // 2 :]) for one, other in halves]
    return pd.DataFrame({"text": texts, "president": frame["president"].to_numpy()[first]})


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(*contenders: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each runs once to warm up. Then they take turns, so that a busy moment hits all alike."""
    times = [[seconds(work) for work in contenders] for _ in range(rounds + 1)]
    return np.median(times[1:], axis=0).tolist()


def run_measured(
    command: Sequence[str], folder: Path, env: dict[str, str] | None = None
) -> tuple[float, float]:
    """Seconds, and the peak gigabytes of all its processes, with shared pages counted once."""
    start, peak = time.perf_counter(), 0
    with (folder / "output.txt").open("w") as log:
        process = psutil.Popen(command, cwd=folder, env=env, stdout=log, stderr=subprocess.STDOUT)
        while True:
            with suppress(psutil.Error):
                family = [
                    member.memory_full_info() for member in [process, *process.children(recursive=True)]
                ]
                peak = max(peak, sum(getattr(memory, "pss", memory.rss) for memory in family))
            with suppress(psutil.TimeoutExpired):
                if process.wait(2):
                    raise SystemExit(f"{command} failed; see {log.name}")
                return time.perf_counter() - start, peak / 1e9


def authored(rows: int) -> pd.DataFrame:
    """Short texts by 100 authors: from the Parquet file that DPSIZE_TWEETS names, or else spliced."""
    if path := os.getenv("DPSIZE_TWEETS"):
        return pd.read_parquet(path, columns=["user", "tweet"]).sample(rows, random_state=0)
    frame = spliced(rows)
    tenths = frame["text"].str.len().rank(method="first") * 10 // (rows + 1)
    return pd.DataFrame({"user": frame["president"] + tenths.astype(str), "tweet": frame["text"]})
