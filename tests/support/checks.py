"""Helpers that several test modules share."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import yaml
from scipy.stats import chisquare

from dpsize_lib.cli import workflow_folder

ROOT = workflow_folder()


def follows(counts, probabilities):
    """A chi-square test, with the outcomes that are expected fewer than five times pooled."""
    counts = np.asarray(counts, dtype=float)
    expected = np.asarray(probabilities) / np.sum(probabilities) * counts.sum()
    rare = expected < 5
    if rare.any():
        counts, expected = (np.append(side[~rare], side[rare].sum()) for side in (counts, expected))
    return chisquare(counts, expected).pvalue > 1e-3


def start(folder, *arguments, config=None, base=(), env=None, prefix=(), root=ROOT, output=None):
    """Start the workflow in `folder` as a user would, in a process group of its own.

    A run that is watched needs an `output` file, or it would stall on a full pipe.
    """
    files = [ROOT / "config" / name for name in base]
    if config is not None:
        (folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        files.append("study.yaml")
    command = [*prefix, sys.executable, "-c", "from dpsize_lib.cli import main; main()", "run", *arguments]
    command += ["--configfile", *files] if files else []
    return subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(root)} | (env or {}),
        text=True,
        stdout=output.open("w") if output else subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def snakemake(folder, *arguments, **options):
    """Run the workflow to its end; stdout and stderr come back as `stdout`."""
    with start(folder, *arguments, **options) as process:
        output, _ = process.communicate()
    return subprocess.CompletedProcess(process.args, process.returncode, output)


def wait_until(condition, process=None, seconds=600):
    """Returns what `condition` found. It may look at files that vanish meanwhile."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and (process is None or process.poll() is None):
        with suppress(FileNotFoundError):
            if found := condition():
                return found
        time.sleep(0.01)
    raise AssertionError(f"never happened; the run's status is {process and process.poll()}")


def two_presidents(sotu, rows):
    chosen = sotu[sotu["president"].isin(["Harry S Truman", "Barack Obama"])].sample(rows, random_state=0)
    return chosen.assign(era=chosen["year"] > 2000)


def planned(folder, *arguments, **options):
    """The jobs that a dry run lists, as {rule: count}."""
    run = snakemake(folder, *arguments, "--dry-run", **options)
    assert run.returncode == 0, run.stdout
    counts = dict(re.findall(r"^(\w+) +(\d+)$", run.stdout, re.MULTILINE))
    return {rule: int(count) for rule, count in counts.items() if rule not in ("total", "all")}


def assert_plain_error(run, *words):
    assert run.returncode != 0
    assert "Traceback" not in run.stdout
    sentences = [line for line in run.stdout.splitlines() if line.startswith("dpsize: error: ")]
    assert sentences, run.stdout
    assert all(word in sentences[-1] for word in words), sentences
