"""A whole study of short texts with 1-Diffractor and no attacks, beside the same at commit 8575fe4.

DPSIZE_ROWS sets its rows, 20,000 by default.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import yaml
from released import RELEASED, check_out, seconds_of_run
from timing import Result, authored

from dpsize_lib.corpora.selection import plainly_typed
from dpsize_lib.runtime.launch import workflow_folder

FOLDER = Path("results/benchmarks/whole").absolute()
DATASET = {"path": str(FOLDER / "d.parquet"), "text": "tweet", "label": {"vader": 0.05}, "attribute": "user"}
KEY = ["variant", "split", "metric"]


def _study(name: str, code: Path, **settings: object) -> tuple[float, pd.Series]:
    (folder := FOLDER / name).mkdir()
    (folder / "study.yaml").write_text(
        yaml.safe_dump({"results": "out", "datasets": {"d": DATASET}, **settings})
    )
    spent = seconds_of_run(code, folder, "--configfile=study.yaml")
    return spent, pd.read_csv(folder / "out/tables/measures.csv").set_index(KEY)["value"]


def _gap(one: pd.Series, other: pd.Series, *metrics: str) -> float:
    gaps = (one - other).abs()
    return gaps[gaps.index.isin(metrics, level="metric")].max()


def measure() -> Iterator[Result]:
    rows = int(os.getenv("DPSIZE_ROWS", "20000"))
    shutil.rmtree(FOLDER, ignore_errors=True)
    code = check_out(FOLDER / "code")
    # Texts whose labels both commits compute alike.
    frame = authored(rows)
    frame.assign(tweet=plainly_typed(frame["tweet"])).to_parquet(FOLDER / "d.parquet")
    before, wanted = _study("released", code)
    for name, fast, target in (("default", False, 1.4), ("fast", True, 2.5)):
        spent, found = _study(name, workflow_folder(), attacks=[], fast=fast)
        scores, first = _gap(found, wanted, "utility", "static", "adaptive"), _gap(found, wanted, "reid_1")
        detail = f"{spent:.0f} s; scores within {scores:.2f} points, the share found first within {first:.2f}"
        yield Result(f"Study of {rows:,} texts, {name}", f"commit {RELEASED}", before / spent, target, detail)
