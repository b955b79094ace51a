"""Measure each stage beside its baseline, print the table and write results/benchmarks.csv.

Usage: python benchmarks/run.py [--quick] [NAME ...]. The machine should be idle.
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from tabulate import tabulate
from timing import QUICK_VARIABLE, Result

from dpsize_lib.disk.storage import write_csv
from dpsize_lib.runtime.hardware import describe_hardware

QUICK_NAMES = [
    "words",
    "word_list",
    "generation",
    "metered",
    "steering",
    "embedding",
    "ranks",
    "linear",
    "training",
    "budgets",
    "demo",
]
NAMES = [*QUICK_NAMES, "posts", "tweets", "planning"]
"""The modules in this folder whose `measure` yields rows of the table."""


def _measure(name: str) -> list[Result]:
    return list(import_module(name).measure())


def _print_table(results: list[Result]) -> None:
    rows = []
    for result in results:
        remark = "" if result.ratio >= result.target else "missed"
        rows.append([*result, remark])
    print(describe_hardware())
    print(tabulate(rows, [*Result._fields, ""], "pipe", floatfmt=".4g"))


def main(arguments: list[str]) -> None:
    """Run the named benchmarks, or else all, each in a fresh process."""
    is_quick = "--quick" in arguments
    if is_quick:
        os.environ[QUICK_VARIABLE] = "1"
    names = [argument for argument in arguments if argument != "--quick"]
    for name in names:
        if name not in NAMES:
            sys.exit(f"No benchmark is named {name}. Choose from: {', '.join(NAMES)}.")
    results: list[Result] = []
    started = time.monotonic()
    for name in names or (QUICK_NAMES if is_quick else NAMES):
        print(f"[{time.monotonic() - started:4.0f} s] Measuring {name} ...", file=sys.stderr, flush=True)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            results += fresh_process.submit(_measure, name).result()
        write_csv(pd.DataFrame(results), Path("results/benchmarks.csv"))
    _print_table(results)
    print(f"That took {(time.monotonic() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    main(sys.argv[1:])
