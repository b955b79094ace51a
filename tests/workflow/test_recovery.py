"""The whole workflow under dead locks, a full disk and a folder that it may not write to."""

import json
import os
import re
import shutil
import signal
import time

import pandas as pd
import pytest
from checks import ROOT, assert_plain_error, dry_run, planned, snakemake, start, wait_until
from faults import fresh, kill, small_study

from dpsize_lib.store.locks import claim_run


@pytest.fixture
def words(tmp_path, request):
    """A study that needs no model."""
    pairs = getattr(request, "param", 10_000) // 2
    pd.DataFrame({"text": "we must act", "label": [0, 1] * pairs}).to_csv(tmp_path / "d.csv")
    return {"results": "out", "datasets": {"d": {"path": "d.csv"}}}


REWRITE = "out/private/d/diffractor-0.5.parquet"


def test_a_live_runs_lock_is_never_taken(tmp_path, words):
    for dead_first in (True, False):
        process = start(tmp_path, REWRITE, config=words, output=tmp_path / "output")
        wait_until(lambda: fresh(tmp_path, "out/logs/datasets/*.log", 0), process)
        if dead_first:
            kill(process)
            shutil.rmtree(tmp_path / "out")
    os.killpg(process.pid, signal.SIGSTOP)
    try:
        second = snakemake(tmp_path, REWRITE, config=words)
    finally:
        os.killpg(process.pid, signal.SIGCONT)
    assert process.wait() == 0
    assert second.returncode != 0
    assert "Directory cannot be locked" in second.stdout


@pytest.mark.slow
def test_a_run_from_another_folder_cannot_share_the_results_until_the_first_is_dead(tmp_path, words):
    (other := tmp_path / "other").mkdir()
    shutil.copy(tmp_path / "d.csv", other)
    config, target = words | {"results": str(tmp_path / "out")}, str(tmp_path / REWRITE)
    process = start(tmp_path, target, config=config, output=tmp_path / "output")
    wait_until(lambda: fresh(tmp_path, "out/logs/datasets/*.log", 0), process)
    os.killpg(process.pid, signal.SIGSTOP)
    try:
        second = snakemake(other, target, config=config)
    finally:
        kill(process)
    assert_plain_error(second, "Another run is writing to")
    assert snakemake(other, target, config=config).returncode == 0


def test_a_run_on_another_host_counts_as_live_until_it_falls_silent(tmp_path, words):
    note, lock = tmp_path / ".snakemake/dpsize/runs/a.json", tmp_path / ".snakemake/locks/0.output.lock"
    for path, content in ((note, json.dumps({"host": "elsewhere", "folders": ["out"]})), (lock, REWRITE)):
        path.parent.mkdir(parents=True)
        path.write_text(content)
    assert "Directory cannot be locked" in snakemake(tmp_path, REWRITE, config=words).stdout
    os.utime(note, (0, time.time() - 600))
    assert snakemake(tmp_path, REWRITE, config=words).returncode == 0


@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
@pytest.mark.parametrize("words", [70_000], indirect=True)  # four shards
def test_a_full_disk_is_named_and_the_shards_are_kept(tmp_path, words):
    assert snakemake(tmp_path, REWRITE, config=words).returncode == 0
    whole = (tmp_path / REWRITE).read_bytes()
    (tmp_path / REWRITE).unlink()
    run = snakemake(tmp_path, REWRITE, config=words, prefix=["prlimit", f"--fsize={len(whole) // 2}"])
    assert_plain_error(run, "could not be written", "Make room")
    assert not (tmp_path / REWRITE).exists()
    assert len(list(tmp_path.rglob("shard-*"))) == 4
    assert snakemake(tmp_path, REWRITE, config=words).returncode == 0
    assert (tmp_path / REWRITE).read_bytes() == whole


def test_an_unwritable_folder_is_named(tmp_path, words):
    (tmp_path / "out/private").mkdir(parents=True)
    (tmp_path / "out/private").chmod(0o555)
    as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    assert_plain_error(
        snakemake(tmp_path, REWRITE, config=words, prefix=as_user), "out/private", "not writable"
    )


READ_ORDER = (
    "import json, os, pathlib, sys, time\norder = json.load(open(sys.argv[sys.argv.index('--order') + 1]))\n"
)


def test_two_local_jobs_get_a_gpu_each_or_take_turns_on_one(tmp_path, sotu, models):
    """Two stand-ins for jobs note the GPU that they were given, and end once both have."""
    shutil.copytree(ROOT / "workflow_scripts", tmp_path / "checkout/workflow_scripts")
    for name in ("Snakefile", "rules", "envs", "profiles"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
            ROOT / name, tmp_path / "checkout" / name
        )
    (tmp_path / "checkout/workflow_scripts/audit_variant.py").write_text(
        READ_ORDER + "output = pathlib.Path(order['job']['outputs'][0])\n"
        "output.write_text(os.environ['CUDA_VISIBLE_DEVICES'])\n"
        "for _ in range(600):\n"
        "    time.sleep(0.1 * (len(list(output.parent.glob('*.parquet'))) < 2))\n"
    )
    config = small_study(tmp_path, sotu, models)
    config["mechanisms"]["dp_prompt"]["budgets"] = [1, 2]
    targets = [f"out/audits/dp_prompt-{budget}.parquet" for budget in (1, 2)]
    options = ["--snakefile=checkout/Snakefile", "--cores=2"]
    run = snakemake(tmp_path, *targets, *options, config=config, env={"CUDA_VISIBLE_DEVICES": "3,6"})
    assert run.returncode == 0, run.stdout
    assert sorted((tmp_path / target).read_text() for target in targets) == ["3", "6"]

    (tmp_path / "checkout/workflow_scripts/audit_variant.py").write_text(
        READ_ORDER + "os.mkdir('busy'), time.sleep(1), os.rmdir('busy')\n"
        "pathlib.Path(order['job']['outputs'][0]).touch()\n"
    )
    run = snakemake(tmp_path, *targets, *options, "--force", config=config, env={"CUDA_VISIBLE_DEVICES": "3"})
    assert run.returncode == 0, run.stdout


def test_only_jobs_with_a_gpu_get_the_resources_for_one(tmp_path, sotu, models):
    config = small_study(tmp_path, sotu, models) | {
        "gpu_resources": {"slurm_partition": "cards", "gpu_model": "a100"}
    }
    config["datasets"]["d"]["mechanisms"] = ["diffractor", "dp_prompt"]
    run = dry_run(tmp_path, "--default-resources", "slurm_partition=plain", config=config)
    assert run.returncode == 0, run.stdout[-3000:]
    asked = re.findall(r"resources: (.*)", run.stdout)
    assert {("gpu=1" in one, "=cards" in one, "a100" in one, "=plain" in one) for one in asked} == {
        (True, True, True, False),
        (False, False, False, True),
    }


def test_touch_is_refused_and_nothing_is_called_done(tmp_path, words):
    run = snakemake(tmp_path, "--touch", config=words, quiet=True)
    assert_plain_error(run, "--touch")
    assert "done" not in run.stdout
    assert not list(tmp_path.glob("out/**/*.parquet"))


def test_a_rewrite_that_snakemake_has_no_record_of_is_checked_against_the_settings(tmp_path, words):
    assert snakemake(tmp_path, REWRITE, config=words).returncode == 0
    shutil.rmtree(tmp_path / ".snakemake/metadata")
    assert not planned(tmp_path, REWRITE, config=words)
    assert planned(tmp_path, REWRITE, config=words | {"noise_seed": 1}) == {"privatize_dataset": 1}


def test_another_studys_run_does_not_keep_a_dead_lock_alive(tmp_path):
    assert not claim_run(["b", "data"], tmp_path)
    (tmp_path / "dpsize/runs/a.json").write_text(
        json.dumps({"host": os.uname().nodename, "folders": ["a", "data"]})
    )
    (tmp_path / "locks").mkdir()
    for name, files in {
        "0.input": "data/x",
        "0.output": "a/y",
        "1.input": "a/y",
        "1.output": "b/y",
        "2.output": "data/z",
    }.items():
        (tmp_path / f"locks/{name}.lock").write_text(files)
    assert claim_run(["a", "data"], tmp_path)
    assert {path.name[0] for path in tmp_path.glob("locks/*")} == {"1", "2"}
