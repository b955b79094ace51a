"""Running a whole study with today's code or with that of commit 8575fe4, from the project's git history."""

import os
import subprocess
import sys
from pathlib import Path

from timing import run_measured

from dpsize_lib.runtime.launch import workflow_folder

RELEASED = "8575fe4"


def check_out(folder: Path) -> Path:
    folder.mkdir(parents=True)
    archive = subprocess.check_output(["git", "-C", workflow_folder(), "archive", RELEASED])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def seconds_of_run(code: Path, folder: Path, *arguments: str) -> float:
    """Of `dpsize run` in a folder, with the library and the workflow that `code` holds."""
    command = [sys.executable, "-c", "from dpsize_lib.cli import main; main()", "run", *arguments]
    return run_measured(command, folder, os.environ | {"PYTHONPATH": str(code)})[0]
