"""A study killed in each stage."""

import random
import time

import pytest
from checks import snakemake, start, wait_until
from faults import fresh, kill, small_study

# The rule to stop at, and the files whose appearance shows that one of its jobs is at work.
SHARDS = "/**/partial/**/*.*"
MOMENTS = [
    ("build_dataset", "out/logs/datasets/*.log"),
    *[("adapt_bart", f"data/models{SHARDS}")] * 2,
    *[("privatize_dataset", f"out/private{SHARDS}")] * 4,
    *[("subsample_variant", "out/logs/samples/**/*.log")] * 2,
    *[("train_attacker", f"out/predictions{SHARDS}")] * 2,
    *[("train_model", f"out/predictions{SHARDS}")] * 2,
    ("apply_attacker", "out/logs/predictions/**/static/*-*/**/*.log"),
    ("embed_texts", f"out/embeddings{SHARDS}"),
    ("rank_neighbors", "out/logs/ranks/**/*.log"),
    ("measure_fidelity", "out/logs/fidelity/**/*.log"),
    ("score_dataset", "out/logs/scores/*.log"),
    ("regress_gamma", "out/logs/tables/regression.log"),
    ("write_report", "out/logs/report.log"),
]


def results(folder):
    files = [
        *folder.glob("out/tables/*"),
        *folder.glob("out/**/*.parquet"),
        *folder.glob("data/models/*/model*"),
    ]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.slow
def test_twenty_kills_end_in_the_bytes_of_a_clean_run(tmp_path, sotu, models):
    clean, killed, rng = tmp_path / "clean", tmp_path / "killed", random.Random(0)
    run = snakemake(clean, "--cores=2", config=small_study(clean, sotu, models))
    assert run.returncode == 0, run.stdout

    config = small_study(killed, sotu, models)
    assert len(MOMENTS) == 20
    for number, (rule, pattern) in enumerate(MOMENTS):
        # With a checkpoint at every step, a kill leaves steps for the next one on a machine of any speed.
        often = {"DPSIZE_CHECKPOINT_SECONDS": "0" if SHARDS in pattern else "0.1"}
        # A job's only shard can come and go between two looks. The mark that replaces it stays.
        signs, since = {pattern, pattern.replace(SHARDS, "/**/finished")}, time.time()
        process = start(
            killed,
            "--cores=2",
            "--until",
            rule,
            config=config,
            env=often,
            output=tmp_path / "output",
            alone=number % 7 == 0,
        )
        wait_until(lambda signs=signs, since=since: any(fresh(killed, one, since) for one in signs), process)
        time.sleep(rng.uniform(0, 0.1))
        kill(process, whole_group=rng.random() < 0.7)

    run = snakemake(killed, "--cores=2", config=config)
    assert run.returncode == 0, run.stdout
    assert "Freed the locks" in run.stdout
    assert any("Resuming" in log.read_text() for log in killed.glob("out/logs/**/*.log"))
    expected, found = results(clean), results(killed)
    assert len(expected) > 60
    assert [path for path in expected | found if expected.get(path) != found.get(path)] == []
    assert not [
        path
        for name in ("out", "data")
        for path in (killed / name).rglob(".*")
        if "snakemake" not in path.name
    ]
