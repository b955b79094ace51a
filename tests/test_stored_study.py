"""Studies that earlier releases stored. Add an archive for each new format version, and change none."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from checks import planned, snakemake

from dpsize_lib.config.classifiers import LinearSettings
from dpsize_lib.storage import FORMAT_VERSION, read_frame, read_record
from dpsize_lib.train import Fit

STORED = Path(__file__).parent / "stored"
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
