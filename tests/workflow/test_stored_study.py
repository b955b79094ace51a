"""Studies that earlier releases stored. Add an archive for each new format version, and change none."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from checks import planned, snakemake

from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.cli import main
from dpsize_lib.config.classifiers import LinearSettings
from dpsize_lib.disk.storage import FORMAT_VERSION, read_frame, read_record

STORED = Path(__file__).parents[1] / "stored"
COSTLY = {"build_dataset", "privatize_dataset", "subsample_variant", "embed_texts", "rank_neighbors"}
COSTLY |= {"train_model", "train_attacker", "apply_attacker"}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    with tarfile.open(STORED / f"format_{request.param}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_every_file_opens_and_the_attacker_predicts_what_it_did(stored):
    files = list(stored.rglob("*.parquet"))
    assert len(files) > 10
    assert all(len(read_frame(path)) and read_record(path)["settings"] for path in files)
    attacker = Fit.load(stored / "out/attackers/speeches/linear/1/0", LinearSettings(), "cpu")
    predicted = attacker.predictions(read_frame(stored / "out/samples/speeches/diffractor-3/1.parquet"))
    before = read_frame(stored / "out/predictions/speeches/linear/static/diffractor-3/1/0.parquet")
    assert predicted["predicted"].tolist() == before["predicted"].tolist()


def test_an_upgrade_repeats_no_costly_job_and_keeps_the_scores(stored):
    before = pd.read_csv(stored / "out/tables/scores.csv")
    assert not COSTLY & set(planned(stored, "--configfile", "study.yaml"))
    run = snakemake(stored, "--configfile", "study.yaml")
    assert run.returncode == 0, run.stdout
    after = pd.read_csv(stored / "out/tables/scores.csv")
    # This study is so small that its attacker is at chance, which its gammas now say.
    assert after.query("variant == 'original' and metric == 'static'")["advantage_low"].item() <= 0
    before["flags"] += ";not_measurable"
    pd.testing.assert_frame_equal(after[before.columns], before)
    assert "duplicates are not kept together" in (stored / "out/findings.txt").read_text()
    assert json.loads((stored / "out/manifest.json").read_text())["model_revisions"]


def test_a_study_by_8575fe4_keeps_its_tables_when_all_are_made_again(tmp_path):
    """It has two seeds, a control, and a user's attacker whose pickle names a module of that commit."""
    with tarfile.open(STORED / "release_8575fe4.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    before = {path.name: pd.read_csv(path) for path in tmp_path.glob("out/tables/*.csv")}
    costly = {
        path: path.stat().st_mtime_ns
        for folder in ("datasets", "private", "samples", "predictions", "attackers", "embeddings", "ranks")
        for path in (tmp_path / "out" / folder).rglob("*.*")
    }
    reapplied = tmp_path / "out/predictions/speeches/bayes/static/diffractor-3/1/0.parquet"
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
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / "out/tables" / name)[list(table)], table, obj=name
        )


def test_a_study_by_8575fe4_is_not_recommended_until_it_has_met_the_new_attacks(
    tmp_path, monkeypatch, capsys
):
    with tarfile.open(STORED / "release_8575fe4.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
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
