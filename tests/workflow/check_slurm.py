"""config/slurm against a real scheduler. `make test-slurm` runs this; `make test` does not collect it."""

import json
import re
import time
from pathlib import Path

import pytest
from checks import ROOT, snakemake, start, two_presidents, wait_until
from cluster import NODES, cluster, obstacle

pytestmark = pytest.mark.skipif(bool(obstacle()), reason=f"THE SLURM PROFILE WAS NOT TESTED: {obstacle()}")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PROFILE = [
    f"--profile={ROOT / 'config/slurm'}",
    "--cores=4",
    "--latency-wait=3",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
    "--slurm-no-account",
]
# The nodes claim more cores than the machine may have, and they start Python some forty times.
THRIFT = {"OMP_WAIT_POLICY": "PASSIVE", "PYTHONDONTWRITEBYTECODE": ""}
COMPARED = ["out/private/d/dp_prompt-8.parquet", "out/tables/scores.csv", "out/tables/fidelity.csv"]


def small_study(folder, sotu, models):
    folder.mkdir(exist_ok=True)
    two_presidents(sotu[sotu["text"].str.len() < 100], 128).to_csv(folder / "d.csv")
    rewriter = {
        "model": models.t5,
        "budgets": [8],
        "batch_size": 1,
        "max_new_tokens": 20,
        "long_texts": "cut",
    }
    return {
        "results": "out",
        "datasets": {"d": {"path": "d.csv", "label": "era", "mechanisms": ["dp_prompt"]}},
        "mechanisms": {"dp_prompt": rewriter},
        "neighbors": {"encoder": {"model": ENCODER}},
        "sizes": [1],
    }


def minutes(limit):
    return sum(int(part) * 60**place for place, part in enumerate(limit.split(":")[-2::-1]))


def attempts_at_first_part(slurm):
    return [job for job in slurm.jobs() if re.search(r"privatize_part.*-8_1_", job.comment)]


def running_attempt(slurm, attempt, process):
    """Wait until this attempt at the first part of the rewrite runs, and return its job."""

    def running():
        time.sleep(1)
        return [job for job in attempts_at_first_part(slurm)[attempt - 1 :] if job.state == "RUNNING"]

    return wait_until(running, process)[0]


def stored_shards(folder):
    """When each stored shard of the first part was written."""
    work = folder / "out/private/d/dp_prompt-8.parts"
    return {path.name: path.stat().st_mtime_ns for path in work.glob(".1-of-*/*/partial/shard-*")}


def wait_for_more_shards(folder, earlier, process):
    """Return the shards once there are three more, and check that the earlier ones were kept."""

    def more():
        shards = stored_shards(folder)
        return shards if len(shards) >= len(earlier) + 3 else None

    shards = wait_until(more, process)
    assert earlier.items() <= shards.items()
    return shards


def cancel_a_job_and_lose_a_node(slurm, folder, process):
    first = running_attempt(slurm, 1, process)
    wait_for_more_shards(folder, {}, process)
    slurm.run("scancel", first.number)

    second = running_attempt(slurm, 2, process)
    wait_for_more_shards(folder, stored_shards(folder), process)
    slurm.lose(second.node)

    assert running_attempt(slurm, 3, process).node != second.node
    wait_for_more_shards(folder, stored_shards(folder), process)


def test_a_study_runs_offline_on_two_nodes_and_outlives_a_cancelled_job_and_a_lost_node(
    tmp_path, sotu, models
):
    local, remote = tmp_path / "local", tmp_path / "cluster"
    small_study(local, sotu, models)
    config = small_study(remote, sotu, models) | {"gpu_resources": {"gpu_model": "a100-80gb"}}
    env = THRIFT | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub/hub")}
    fetch = snakemake(remote, "fetch", config=config, env=env)
    assert fetch.returncode == 0, fetch.stdout

    output = tmp_path / "output"
    with cluster() as slurm:
        options = {"config": config, "env": env | slurm.env, "prefix": slurm.prefix, "quiet": True}
        process = start(remote, *PROFILE, "--config", "rows_per_job=70", output=output, **options)
        try:
            cancel_a_job_and_lose_a_node(slurm, remote, process)
            process.wait(timeout=1500)
        finally:
            process.kill()
        assert process.returncode == 0, output.read_text()
        jobs, attempts = slurm.jobs(), attempts_at_first_part(slurm)

    assert [job.state for job in attempts] == ["CANCELLED", "NODE_FAIL", "COMPLETED"]
    assert minutes(attempts[1].time_limit) >= 2 * minutes(attempts[0].time_limit) - 1
    for state in ("CANCELLED", "NODE_FAIL"):
        assert f"SLURM ended a job of the rule privatize_part with the state {state}." in output.read_text()
    assert output.read_text().endswith("The report is out/report.html\n")
    assert {job.node for job in jobs if job.state == "COMPLETED"} == set(NODES)

    parts = [job for job in jobs if "privatize_part" in job.comment]
    assert {job.state for job in parts if job not in attempts} == {"COMPLETED"}
    assert {(job.gpus_per_job, job.gpus_per_node) for job in parts} == {("N/A", "gres:gpu:a100-80gb:1")}
    fits = [job for job in jobs if "train_model" in job.comment]
    assert {(job.gpus_per_job, job.gpus_per_node) for job in fits} == {("N/A", "N/A")}
    usage = (remote / "out/logs/embeddings/d/original.log").read_text().partition("usage: ")[2]
    assert (
        {int(job.cpus) for job in jobs if "embed_texts" in job.comment}
        == {json.loads(usage)["threads"]}
        == {2}
    )
    assert len(jobs) < len(list(remote.glob("out/logs/**/*.log"))) - 4  # the groups

    run = snakemake(local, *COMPARED, "--cores=4", config=config, env=env)
    assert run.returncode == 0, run.stdout
    for name in COMPARED:
        assert (remote / name).read_bytes() == (local / name).read_bytes()
    assert "Nothing to be done" in snakemake(remote, config=config, env=env).stdout


def test_the_quiet_terminal_says_why_slurm_refused_or_ended_a_job(tmp_path, sotu, models):
    config = small_study(tmp_path, sotu, models) | {"gpu_resources": {"gres": "gpu:a100:1"}}
    config["neighbors"] = {"encoder": {"model": models.bert}}
    # These jobs have no inputs. Each sleeps before its Snakemake would start.
    arguments = [
        *(
            "out/datasets/d.parquet",
            "out/audits/dp_prompt-8.parquet",
            "out/tables/guarantees.csv",
            "published",
        ),
        *PROFILE,
        *("--retries=0", "--precommand=sleep 600", "--groups", "list_guarantees=small", "published=astray"),
        *("--set-resources", "audit_variant:runtime=1", "list_guarantees:mem_mb=1"),
        *("build_dataset:slurm_partition=nowhere", "published:slurm_partition=nowhere"),
    ]
    with cluster() as slurm:
        run = snakemake(tmp_path, *arguments, config=config, env=slurm.env, prefix=slurm.prefix, quiet=True)
        [audit] = [job for job in slurm.jobs() if "audit_variant" in job.comment]
    assert run.returncode != 0
    assert (audit.gpus_per_job, audit.gpus_per_node) == ("N/A", "gres:gpu:a100:1")

    accounts = run.stdout.split("dpsize: error: ")[1:]
    expected = {
        "refused a job of the rule build_dataset": "invalid partition specified: nowhere",
        "refused a job of the group astray": "invalid partition specified: nowhere",
        "ended a job of the rule audit_variant with the state TIMEOUT": "DUE TO TIME LIMIT",
        "ended a job of the group small": "exceeded memory limit",
    }
    assert len(accounts) == len(expected), run.stdout
    for sentence, reason in expected.items():
        [account] = [account for account in accounts if sentence in account]
        assert reason in account
    logs = re.findall(r"SLURM's log is (.+)", run.stdout)
    assert [Path(log).is_file() for log in logs] == [True, True]
