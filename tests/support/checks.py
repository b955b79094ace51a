"""Helpers that several test modules share."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import yaml
from scipy.stats import chisquare

from dpsize_lib.jobs.sizing import lone_job_threads, model_threads
from dpsize_lib.runtime.launch import start_local_run, workflow_folder

ROOT = workflow_folder()


def follows(counts, probabilities):
    """A chi-square test, with the outcomes that are expected fewer than five times pooled."""
    counts = np.asarray(counts, dtype=float)
    expected = np.asarray(probabilities) / np.sum(probabilities) * counts.sum()
    rare = expected < 5
    if rare.any():
        counts, expected = (np.append(side[~rare], side[rare].sum()) for side in (counts, expected))
    return chisquare(counts, expected).pvalue > 1e-3


@cache
def shared_servers():
    """Most of a tiny study's time goes into imports, so runs share these servers where they can."""
    threads = [1, model_threads(os.cpu_count()), lone_job_threads(os.cpu_count())]
    return {"DPSIZE_SERVERS": start_local_run(threads, use_gpus=False, warm=True)["DPSIZE_RUN"]}


def _config_options(folder, config=None, base=()):
    files = [str(ROOT / "config" / name) for name in base]
    if config is not None:
        # The attacks have their own tests, and would slow all others.
        config = config if "attacks" in config or base else config | {"attacks": []}
        (folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        files.append("study.yaml")
    return ["--configfile", *files] if files else []


def start(
    folder,
    *arguments,
    config=None,
    base=(),
    env=None,
    prefix=(),
    root=ROOT,
    output=None,
    alone=False,
    quiet=False,
):
    """Start the workflow in `folder` as a user would, in a process group of its own.

    A run that is watched needs an `output` file, or it would stall on a full pipe. A run is `alone`, with
    servers of its own, if it has another library, other limits or another Hub.
    """
    alone = alone or prefix or root != ROOT or any(name.startswith("HF_") for name in env or ())
    command = [*prefix, sys.executable, "-c", "from dpsize_lib.cli import main; main()", "run", *arguments]
    command += ["--verbose"] * (not quiet)
    command += _config_options(folder, config, base)
    return subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(root)} | ({} if alone else shared_servers()) | (env or {}),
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


def _run_snakemake(folder, arguments, output):
    import snakemake.cli

    os.chdir(folder)
    with output.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    snakemake.cli.main([f"--snakefile={ROOT / 'Snakefile'}", "--cores=all", *arguments])


def dry_run(folder, *arguments, root=ROOT, **options):
    """In a fork of a process that has Snakemake imported, which is most of what a dry run costs."""
    if root != ROOT:
        return snakemake(folder, *arguments, "--dry-run", root=root, **options)
    arguments = [*arguments, "--dry-run", *_config_options(folder, **options)]
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["snakemake.cli", "dpsize_lib.opening", "scipy.stats", "pytest"])
    with tempfile.TemporaryDirectory() as scratch:
        process = forks.Process(target=_run_snakemake, args=(folder, arguments, Path(scratch, "output")))
        process.start()
        process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, Path(scratch, "output").read_text())


def planned(folder, *arguments, **options):
    """The jobs that a dry run lists, as {rule: count}."""
    run = dry_run(folder, *arguments, **options)
    assert run.returncode == 0, run.stdout
    counts = dict(re.findall(r"^(\w+) +(\d+)$", run.stdout, re.MULTILINE))
    return {rule: int(count) for rule, count in counts.items() if rule not in ("total", "all")}


def assert_plain_error(run, *words):
    assert run.returncode != 0
    assert "Traceback" not in run.stdout
    sentences = [line for line in run.stdout.splitlines() if line.startswith("dpsize: error: ")]
    assert sentences, run.stdout
    assert all(word in sentences[-1] for word in words), sentences


def copy_checkout(folder):
    for name in ("dpsize_lib", "rules", "workflow_scripts", "envs", "profiles", "config", "docs"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Snakefile", folder)
    return folder


def blocks(page):
    """Each code block of a page: the file that it is to be saved as, if any, its language and its code."""
    pattern = r"(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)```"
    return re.findall(pattern, (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow(page, folder, chosen=slice(None)):
    """Run the blocks of a page as a reader would. Returns all that the commands printed."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env, printed = env | shared_servers() | {"XDG_DATA_HOME": str(folder / "user")}, ""
    for name, language, code in blocks(page)[chosen]:
        if name:
            (folder / name).write_text(code)
        elif language not in ("toml", "text"):  # test_plugins.py installs an entry point
            command = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[language]
            run = subprocess.run([*command, code], cwd=folder, env=env, text=True, capture_output=True)
            assert run.returncode == 0, run.stdout + run.stderr
            printed += run.stdout
    return printed
