"""Studies that earlier releases stored. Add an archive for each new format version, and change none."""

import json
import os
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from checks import planned, snakemake
from receipts import pretend_to_run

from dpsize_lib import load
from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.cli import main
from dpsize_lib.config.classifiers import LinearSettings
from dpsize_lib.disk.storage import FORMAT_VERSION, read_frame, read_record
from dpsize_lib.opening import open_study_files

pytestmark = pytest.mark.slow
STORED = Path(__file__).parents[1] / "stored"
COSTLY = {"build_dataset", "privatize_dataset", "subsample_variant", "embed_texts", "rank_neighbors"}
COSTLY |= {"train_model", "train_attacker", "apply_attacker"}


def extract(name, folder):
    with tarfile.open(STORED / f"{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    extract(f"format_{request.param}", tmp_path)
    return tmp_path


def test_every_file_opens_and_the_attacker_predicts_what_it_did(stored):
    files = list(stored.rglob("*.parquet"))
    assert len(files) > 10
    assert all(len(read_frame(path)) and read_record(path)["settings"] for path in files)
    attacker = Fit.load(stored / "out/attackers/speeches/linear/1/0", LinearSettings(), "cpu")
    predicted = attacker.predictions(read_frame(stored / "out/samples/speeches/diffractor-3/1.parquet"))
    before = read_frame(stored / "out/predictions/speeches/linear/static/diffractor-3/1/0.parquet")
    assert predicted["predicted"].tolist() == before["predicted"].tolist()


def test_an_upgrade_repeats_only_incomplete_results_and_keeps_the_scores(stored):
    """The archive of format 1 is older than 8575fe4, and its ranks and most fits lack columns."""
    before = pd.read_csv(stored / "out/tables/scores.csv")
    jobs = planned(stored, "--configfile", "study.yaml")
    is_format_1 = read_record(stored / "out/datasets/speeches.parquet")["format_version"] == 1
    if not is_format_1:
        assert not COSTLY & set(jobs)
    else:
        repeated = {rule: jobs[rule] for rule in COSTLY & set(jobs)}
        assert repeated == {"rank_neighbors": 1, "train_model": 2, "train_attacker": 1, "apply_attacker": 1}
    run = snakemake(stored, "--configfile", "study.yaml")
    assert run.returncode == 0, run.stdout
    after = pd.read_csv(stored / "out/tables/scores.csv")
    # This study is so small that its attacker is at chance, which its gammas say.
    assert after.query("variant == 'original' and metric == 'static'")["advantage_low"].item() <= 0
    assert after["flags"].dropna().str.contains("not_measurable").all()
    # That archive's attacker is trained again, and its first classifier answered two rewrites otherwise.
    is_refitted = is_format_1 & before["metric"].str.endswith("static") & (before["mechanism"] != "baseline")
    columns = before.columns.drop("flags")
    pd.testing.assert_frame_equal(after.loc[~is_refitted, columns], before.loc[~is_refitted, columns])
    # The older dataset does not say that it has no duplicates.
    assert ("duplicates are not kept together" in (stored / "out/findings.txt").read_text()) == is_format_1
    assert json.loads((stored / "out/manifest.json").read_text())["model_revisions"]


def test_a_study_by_8575fe4_keeps_its_tables_when_all_are_made_again(tmp_path):
    """It has two seeds, a control, and a user's classifier."""
    extract("release_8575fe4", tmp_path)
    before = {path.name: pd.read_csv(path) for path in tmp_path.glob("out/tables/*.csv")}
    costly = {
        path: path.stat().st_mtime_ns
        for folder in ("datasets", "private", "samples", "predictions", "attackers", "embeddings", "ranks")
        for path in (tmp_path / "out" / folder).rglob("*.*")
    }
    reapplied = tmp_path / "out/predictions/speeches/linear/static/diffractor-3/1/0.parquet"
    del costly[reapplied]
    reapplied.unlink()
    for folder in ("scores", "measures", "tables"):
        shutil.rmtree(tmp_path / "out" / folder)

    # Without the new attacks, since the informed attacker is a rival for the strongest.
    run = snakemake(tmp_path, "--configfile", "study.yaml", "--config", "attacks=[]")
    assert run.returncode == 0, run.stdout
    assert {path: path.stat().st_mtime_ns for path in costly} == costly
    assert len(before) > 15
    for name, table in before.items():
        after = pd.read_csv(tmp_path / "out/tables" / name)
        if name == "speeches.csv":  # It gains a row for the strongest attacker at each size.
            after = after[after["metric"] != "strongest"].reset_index(drop=True)
        pd.testing.assert_frame_equal(after[list(table)], table, obj=name)


def test_a_study_by_8575fe4_is_not_recommended_until_it_has_met_the_new_attacks(
    tmp_path, monkeypatch, capsys
):
    extract("release_8575fe4", tmp_path)
    monkeypatch.chdir(tmp_path)
    main(["recommend", "--configfile", "study.yaml", "--json"])
    answer = json.loads(capsys.readouterr().out)
    assert answer["recommended"] == []
    reasons = {
        row["criteria"][0]["sentence"] for row in answer["rejected"] if row["variant"] == "diffractor-3"
    }
    assert reasons == {
        "Not tried yet: linkage, reconstruction, leakage, informed, the attacks on the whole file."
    }


@pytest.fixture
def by_802a3a6(tmp_path, monkeypatch):
    """It has a filter, attacks, replays, and an adapted model that cuts long texts without being told to."""
    extract("release_802a3a6", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def costly_jobs_left():
    graph = open_study_files([Path("study.yaml")])
    rules = {job.rule for job in graph.pending_jobs(graph.all_jobs())}
    return rules & (COSTLY | {"adapt_bart", "replay_dataset", "run_attack"})


def test_a_study_by_802a3a6_opens_whole_and_keeps_its_results_and_tables(by_802a3a6):
    assert set(load("out").measures["variant"]) == {"original", "diffractor-3", "dp_bart-500"}
    names = ("scores", "measures", "attacks", "fidelity", "guarantees", "truncation")
    before = {name: pd.read_csv(f"out/tables/{name}.csv") for name in names}
    folders = ("datasets", "private", "replays", "samples", "predictions", "embeddings", "ranks", "attacks")
    costly = {
        path: path.stat().st_mtime_ns for folder in folders for path in Path("out", folder).rglob("*.*")
    }

    run = snakemake(by_802a3a6, "--configfile", "study.yaml")
    assert run.returncode == 0, run.stdout
    assert "adapt_bart" not in run.stdout
    assert {path: path.stat().st_mtime_ns for path in costly} == costly
    for name, table in before.items():
        pd.testing.assert_frame_equal(pd.read_csv(f"out/tables/{name}.csv")[list(table)], table, obj=name)
    assert not planned(by_802a3a6, "--configfile", "study.yaml")


def test_the_upgrade_needs_neither_spare_files_nor_the_source(by_802a3a6):
    for folder in ("out/samples", "out/embeddings", "out/attackers", "out/replays", ".snakemake"):
        shutil.rmtree(folder)
    Path("speeches.csv").unlink()
    graph = open_study_files([Path("study.yaml")])
    stale = {job.rule for job in graph.all_jobs() if not graph.is_current(job)}
    assert "write_report" in stale
    assert not stale & (COSTLY | {"replay_dataset", "run_attack"})


@pytest.mark.parametrize(
    ("file", "old", "new", "stale", "kept"),
    [
        ("speeches.csv", "the", "teh", "build_dataset", "adapt_bart"),
        ("study.yaml", "[withheld]", "[given]", "build_dataset", "adapt_bart"),
        ("study.yaml", "share: 0.4", "share: 0.3", "train_model", "privatize_dataset"),
        ("study.yaml", "sizes:", "noise_seed: 1\nsizes:", "privatize_dataset", "train_attacker"),
        ("study.yaml", "steps: 2", "steps: 3", "adapt_bart", "build_dataset"),
        ("study.yaml", "diffractor: 1,", "diffractor: 0,", "run_attack", "train_model"),
        ("study.yaml", "max_features: 300", "max_features: 200", "train_attacker", "run_attack"),
    ],
)
def test_the_upgrade_passes_nothing_that_had_changed_before_it(by_802a3a6, file, old, new, stale, kept):
    Path(file).write_text(Path(file).read_text().replace(old, new))
    left = costly_jobs_left()
    assert stale in left
    assert kept not in left


def test_the_upgrade_tells_a_touched_rewrite_from_one_that_was_made_again(by_802a3a6):
    rewrite = Path("out/private/speeches/diffractor-3.parquet")
    os.utime(rewrite)
    assert costly_jobs_left() == set()

    shutil.rmtree("out/receipts")
    table = pq.read_table(rewrite)
    pq.write_table(table, rewrite, compression="none")
    assert {"subsample_variant", "train_model", "run_attack"} <= costly_jobs_left()


def test_results_that_the_configuration_no_longer_names_are_upgraded_when_it_does_again(by_802a3a6):
    config = Path("study.yaml").read_text()
    Path("study.yaml").write_text(config.replace("budgets: [3]", "budgets: [4]"))
    assert "privatize_dataset" in costly_jobs_left()
    Path("study.yaml").write_text(config)
    assert costly_jobs_left() == set()


def test_a_source_that_was_away_during_the_upgrade_is_known_when_it_returns(by_802a3a6):
    Path("speeches.csv").rename("away.csv")
    assert costly_jobs_left() == set()
    Path("away.csv").rename("speeches.csv")
    assert costly_jobs_left() == set()
    Path("speeches.csv").write_text(Path("speeches.csv").read_text().replace("the", "teh"))
    assert "build_dataset" in costly_jobs_left()


def is_current(path):
    graph = open_study_files([Path("study.yaml")])
    return graph.is_current(graph.maker_of(path))


ADAPTIVE_FIT = "out/predictions/speeches/linear/adaptive/diffractor-3/1/0.parquet"


@pytest.mark.parametrize("rewrite_is_newer", [False, True])
def test_a_fit_whose_sample_and_log_are_gone_is_kept_unless_its_rewrite_is_newer(
    by_802a3a6, rewrite_is_newer
):
    shutil.rmtree("out/samples")
    shutil.rmtree("out/logs")
    if rewrite_is_newer:
        os.utime("out/private/speeches/diffractor-3.parquet")
    assert is_current(ADAPTIVE_FIT) != rewrite_is_newer


def test_an_old_fit_is_not_taken_for_one_on_a_new_sample(by_802a3a6):
    Path("speeches.csv").write_text(Path("speeches.csv").read_text().replace("the", "teh"))
    graph = open_study_files([Path("study.yaml")])
    for name in (
        "datasets/speeches",
        "splits/speeches/1",
        "private/speeches/diffractor-3",
        "samples/speeches/diffractor-3/1",
    ):
        pretend_to_run(graph.maker_of(f"out/{name}.parquet"))
    shutil.rmtree("out/samples")
    for path in Path("out").rglob("*.parquet"):
        os.utime(path, (0, 0))
    assert is_current("out/samples/speeches/diffractor-3/1.parquet")
    assert not is_current(ADAPTIVE_FIT)


def test_a_local_model_that_changes_after_the_upgrade_is_adapted_again(by_802a3a6):
    assert costly_jobs_left() == set()
    with Path("bart/config.json").open("a") as file:
        file.write("\n")
    assert "adapt_bart" in costly_jobs_left()


def test_old_results_do_not_pass_for_those_of_another_commit(tmp_path, monkeypatch):
    extract("release_8575fe4", tmp_path)
    monkeypatch.chdir(tmp_path)
    config, embeddings = Path("study.yaml").read_text(), "out/embeddings/speeches/original.parquet"
    Path("study.yaml").write_text(f"{config}model_commits: {{google/bert_uncased_L-2_H-128_A-2: {'b' * 40}}}")
    assert not is_current(embeddings)
    Path("study.yaml").write_text(config)
    assert is_current(embeddings)
