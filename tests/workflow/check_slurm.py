"""config/slurm against a real scheduler. `make test-slurm` runs this; `make test` does not collect it."""

import re

import pytest
from checks import ROOT, snakemake, start, two_presidents, wait_until
from cluster import cluster, obstacle

pytestmark = pytest.mark.skipif(bool(obstacle()), reason=f"THE SLURM PROFILE WAS NOT TESTED: {obstacle()}")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def test_a_study_runs_offline_on_slurm_and_a_cancelled_job_resumes(tmp_path, sotu, models):
    local, remote = tmp_path / "local", tmp_path / "cluster"
    for folder in (local, remote):
        folder.mkdir()
        two_presidents(sotu, 240).to_csv(folder / "d.csv")
    config = {
        "results": "out",
        "datasets": {
            "d": {"path": "d.csv", "label": "era", "attribute": "president", "mechanisms": ["dp_prompt"]}
        },
        "mechanisms": {
            "dp_prompt": {"model": models.t5, "budgets": [8], "batch_size": 1, "long_texts": "cut"}
        },
        "neighbors": {"encoder": {"model": ENCODER}},
        "sizes": [1],
    }
    cache = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub/hub")}
    fetch = snakemake(remote, "fetch", config=config, env=cache)
    assert fetch.returncode == 0, fetch.stdout

    options = [
        *(f"--profile={ROOT / 'config/slurm'}", "--cores=2", "--latency-wait=3"),
        *("--slurm-init-seconds-before-status-checks=2", "--seconds-between-status-checks=2"),
        *("--slurm-no-account", "--config", "rows_per_job=250", "max_runtime=1440"),
    ]
    with cluster() as slurm:
        process = start(
            remote,
            *options,
            config=config,
            env=cache | slurm.env,
            prefix=slurm.prefix,
            output=tmp_path / "output",
        )
        try:
            work = remote / "out/private/d/dp_prompt-8.parts"
            shard = wait_until(lambda: next(work.glob(".1-of-*/*/partial/shard-4.*"), None), process)
            made = shard.stat().st_mtime_ns
            running = slurm.run("squeue", "-h", "-o", "%i %k").splitlines()
            [job] = [line.split()[0] for line in running if re.search(r"privatize_part.*_8_1_|-8_1_", line)]
            slurm.run("scancel", job)
            later = wait_until(lambda: next(work.glob(".1-of-*/*/partial/shard-5?.*"), None), process)
            assert later.with_name(shard.name).stat().st_mtime_ns == made
            process.wait(timeout=1500)
        finally:
            process.kill()
        assert process.returncode == 0, (tmp_path / "output").read_text()
        fields = "State:|,TimeLimit:|,tres-per-job:|,Comment:|"
        jobs = [line.split("|") for line in slurm.run("squeue", "-h", "-t", "all", "-O", fields).splitlines()]

    def minutes(limit):
        return sum(int(part) * 60**place for place, part in enumerate(limit.split(":")[-2::-1]))

    parts = [job for job in jobs if "privatize_part" in job[3]]
    assert (
        sorted(job[0] for job in parts) == ["CANCELLED", "COMPLETED", "COMPLETED", "COMPLETED"][: len(parts)]
    )
    assert len(parts) >= 3
    assert max(minutes(job[1]) for job in parts) >= 2 * min(minutes(job[1]) for job in parts) - 1
    assert all("gpu" in job[2] for job in parts)
    assert not any("gpu" in job[2] for job in jobs if "train_model" in job[3])
    assert len(jobs) < len(list(remote.glob("out/logs/**/*.log"))) - 4  # the groups

    run = snakemake(local, "--cores=2", config=config, env=cache)
    assert run.returncode == 0, run.stdout
    for name in ("private/d/dp_prompt-8.parquet", "tables/scores.csv", "tables/fidelity.csv"):
        assert (remote / "out" / name).read_bytes() == (local / "out" / name).read_bytes()
    assert "Nothing to be done" in snakemake(remote, config=config).stdout
