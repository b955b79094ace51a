"""The same study however it is started: warm or cold, from the checkout or from a wheel."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from checks import ROOT, snakemake, two_presidents
from faults import small_study


@pytest.mark.slow
def test_warm_and_cold_jobs_write_the_same_bytes(tmp_path, sotu, models):
    written, imported = {}, {}
    for warm in "01":
        config = small_study(tmp_path / warm, sotu, models) | {"sizes": [1], "attacks": []}
        config["datasets"]["d"] |= {"mechanisms": ["dp_prompt"], "attribute": None}
        config["mechanisms"]["dp_prompt"]["batch_size"] = 32
        config["classifier"] = ["linear", "transformer"]
        options = {"config": config, "env": {"DPSIZE_WARM": warm}, "alone": True}
        run = snakemake(tmp_path / warm, "out/tables/scores.csv", "--cores=2", **options)
        assert run.returncode == 0, run.stdout
        out = tmp_path / warm / "out"
        written[warm] = {path.relative_to(out): path.read_bytes() for path in out.rglob("*.parquet")}
        usage = (out / "logs/tables/scores.log").read_text().partition("usage: ")[2]
        imported[warm] = json.loads(usage)["versions"]
    # Only a fork of the server has torch in a job that needs none.
    assert ("torch" in imported["0"], "torch" in imported["1"]) == (False, True)
    assert len(written["0"]) > 10
    assert written["0"] == written["1"]


@pytest.mark.slow
def test_a_wheel_runs_a_study_outside_the_checkout(tmp_path, sotu):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=ROOT, check=True)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target=site"]
    subprocess.run([*install, *tmp_path.glob("*.whl")], cwd=tmp_path, check=True)

    two_presidents(sotu, 100).to_csv(tmp_path / "d.csv")
    dataset = {"path": "d.csv", "label": "era", "attribute": "president", "neighbors": False}
    config = {"datasets": {"d": dataset}, "mechanisms": {"diffractor": {"budgets": [3]}}, "sizes": [1]}
    run = snakemake(tmp_path, config=config, root=tmp_path / "site")
    assert run.returncode == 0, run.stdout
    assert "diffractor-3" in set(pd.read_csv(tmp_path / "results/study/tables/measures.csv")["variant"])
    assert "site/dpsize_lib/workflow/profiles" in run.stdout
    # Jobs that had run the checkout's code would name its commit.
    assert json.loads((tmp_path / "results/study/manifest.json").read_text())["commits"] == []
