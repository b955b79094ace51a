"""The default study beside that of commit 8575fe4, which has no attacks and fewer mechanisms."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from released import RELEASED, check_out, seconds_of_run
from timing import Result

from dpsize_lib.runtime.launch import workflow_folder

FOLDER = Path("results/benchmarks/demo").absolute()


def _demo(name: str, code: Path) -> float:
    (folder := FOLDER / name).mkdir()
    seconds_of_run(code, folder, "fetch")  # downloads are not timed
    return seconds_of_run(code, folder)


def measure() -> Iterator[Result]:
    shutil.rmtree(FOLDER, ignore_errors=True)
    before, now = _demo("released", check_out(FOLDER / "code")), _demo("today", workflow_folder())
    yield Result("Default study", f"commit {RELEASED}'s", before / now, 1 / 0.75, f"{now:.0f} s")
