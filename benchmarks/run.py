"""Measure each stage beside its baseline, print the table and write results/benchmarks.csv.

Usage: python benchmarks/run.py [NAME ...]. The machine should be idle.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from tabulate import tabulate
from timing import Result

from dpsize_lib.disk.storage import write_csv
from dpsize_lib.runtime.hardware import describe_hardware

NAMES = [
    "words",
    "word_list",
    "generation",
    "metered",
    "steering",
    "embedding",
    "ranks",
    "linear",
    "training",
    "study",
]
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


def main(names: list[str]) -> None:
    """Run the named benchmarks, or else all, each in a fresh process."""
    for name in names:
        if name not in NAMES:
            sys.exit(f"No benchmark is named {name}. Choose from: {', '.join(NAMES)}.")
    results: list[Result] = []
    for name in names or NAMES:
        print(f"Measuring {name} ...", file=sys.stderr, flush=True)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            results += fresh_process.submit(_measure, name).result()
        write_csv(pd.DataFrame(results).drop(columns="detail"), Path("results/benchmarks.csv"))
    _print_table(results)


if __name__ == "__main__":
    main(sys.argv[1:])
