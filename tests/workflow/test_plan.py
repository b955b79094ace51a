"""The commands that come before a run. How close the planned times are is a benchmark, not a test."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from checks import planned, shared_servers, snakemake, two_presidents

from dpsize_lib.cli import main
from dpsize_lib.opening import open_study_files
from dpsize_lib.plan import plan


@pytest.mark.slow
def test_the_plan_counts_the_jobs_that_are_left_and_writes_nothing(tmp_path, sotu, models, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_presidents(sotu, 200).to_csv("d.csv")
    dataset = {"path": "d.csv", "label": "era", "attribute": "president"}
    config = {
        "datasets": {"d": dataset | {"mechanisms": ["diffractor", "dp_bart", "shuffle"]}},
        "mechanisms": {"dp_bart": {"model": models.bart, "budgets": [500], "adapt": {}}},
        "classifier": ["linear", "transformer"],
        "classifiers": {"transformer": {"model": models.bert}},
        "neighbors": {"encoder": {"model": models.bert}},
        "rows_per_job": 100,
    }
    jobs = planned(tmp_path, config=config)
    steps = plan(open_study_files([tmp_path / "study.yaml"]), cores=2).data.set_index("step")
    assert steps["jobs"].sum() == sum(jobs.values())
    assert steps.loc["Rewrite with dp_bart", "jobs"] == jobs["privatize_part"] > 1
    assert steps.loc["Embed", "megabytes"] == pytest.approx(6 * 200 * 32 * 4 / 1e6)
    assert (steps["hours"] > 0).all()
    assert not (tmp_path / "results").exists()

    assert snakemake(tmp_path, "results/study/private/d/shuffle.parquet", config=config).returncode == 0
    later = plan(open_study_files([tmp_path / "study.yaml"]), cores=2).data
    assert set(steps.index) - set(later["step"]) == {"Build datasets", "Rewrite with shuffle"}


def test_a_faulty_study_is_not_planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.yaml").write_text("datasets: {d: {path: gone.csv}}")
    with pytest.raises(SystemExit, match=r"gone\.csv"):
        main(["plan", "--configfile", "s.yaml"])


@pytest.mark.slow
def test_init_writes_a_study_that_runs_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["init", "--slurm"])
    config = yaml.safe_load((tmp_path / "study.yaml").read_text())
    config["datasets"]["speeches"] |= {"keep": {"year": [1985, 2010]}, "neighbors": False}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config | {"sizes": [1]}))
    run = snakemake(tmp_path, "--configfile", "study.yaml")
    assert run.returncode == 0, run.stdout
    scores = pd.read_csv(tmp_path / "results/study/tables/scores.csv").query("metric == 'adaptive'")
    assert scores["variant"].tolist() == ["original", "diffractor-0.5", "diffractor-1", "diffractor-3"]
    assert "diffractor-3" in (tmp_path / "results/study/report.html").read_text()
    table = tmp_path / "results/study/tables/speeches.md"
    written = table.read_text()
    table.unlink()
    plain = [Path(sys.executable).with_name("snakemake"), table.relative_to(tmp_path)]
    run = subprocess.run(plain, env=os.environ | shared_servers(), capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert re.search(r"^total +1$", run.stderr, re.MULTILINE)
    assert table.read_text() == written
    assert yaml.safe_load((tmp_path / "slurm/config.yaml").read_text())["executor"] == "slurm"
    (tmp_path / "study.yaml").write_text("mine")
    with pytest.raises(SystemExit, match="exists already"):
        main(["init"])
    assert (tmp_path / "study.yaml").read_text() == "mine"
