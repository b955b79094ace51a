"""A new study gets the safe defaults, and one of format 1 keeps what it was made with."""

import pandas as pd
import pytest
from receipts import graph_of

from dpsize_lib.disk import storage
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.opening import open_study_files

COMMIT = "a" * 40
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FIT = {
    "dataset": "d",
    "classifier": "transformer",
    "role": "utility",
    "variant": "original",
    "size": "1",
    "seed": "0",
}


@pytest.fixture
def config(tmp_path):
    dataset = {"bundled": "sotu", "label": "year", "mechanisms": ["select"]}
    return {"results": str(tmp_path), "datasets": {"d": dataset}}


def write_format_1(path, record):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", 1)
        storage.write_frame(pd.DataFrame({"id": ["0"]}), path, record)


def mechanism(config):
    return (
        graph_of(config)
        .job("privatize_dataset", {"dataset": "d", "variant": "select-8"})
        .settings["mechanism"]
    )


def choices(config):
    graph = graph_of(config)
    classifier = graph.job("train_model", FIT).settings["options"]
    return graph.study.validation("d").duplicates, mechanism(config)["long_texts"], classifier["long_texts"]


def test_stored_cuts_splits_and_commits_are_kept_until_the_user_chooses(config, tmp_path):
    assert choices(config) == ("near", "whole", "split")
    settings = {"variant": "select-8", "mechanism": {"type": "select", "model": ENCODER}}
    rewrite = {"settings": settings, "guarantee": {}, "provenance": {"model_revision": COMMIT}}
    write_format_1(tmp_path / "private/d/select-8.parquet", rewrite)
    fit = {"settings": FIT | {"options": {"type": "transformer"}}, "sample": {"duplicates": "together"}}
    write_format_1(tmp_path / "predictions/d/transformer/utility/original/1/0.parquet", fit)

    assert choices(config) == ("together", "cut", "cut")
    assert mechanism(config)["revision"] == COMMIT
    assert graph_of(config).study.unchosen_cuts == ["select"]
    assert graph_of(config | {"mechanisms": {"select": {"long_texts": "cut"}}}).study.unchosen_cuts == []
    chosen = {"mechanisms": {"select": {"long_texts": "whole"}}, "validation": {"duplicates": "near"}}
    assert choices(config | chosen) == ("near", "whole", "cut")


def test_a_manifest_keeps_the_choices_of_its_study(config):
    recorded = graph_of(config).job("write_manifest", {}).settings["config"]
    manifest = {"dpsize_version": "0.1.0", "format_version": 2, "config": recorded}
    assert choices(manifest) == ("near", "whole", "split")

    del recorded["validation"]["duplicates"], recorded["mechanisms"]["select"]["long_texts"]
    del recorded["classifiers"]["transformer"]["long_texts"], recorded["model_commits"]
    manifest |= {"format_version": 1, "model_revisions": {ENCODER: [COMMIT]}}
    assert choices(manifest) == ("together", "cut", "cut")
    assert mechanism(manifest)["revision"] == COMMIT


def test_a_default_study_that_was_stored_with_more_rows_and_dp_bart_keeps_them(tmp_path, monkeypatch, sotu):
    def datasets():
        return open_study_files([]).study.config.datasets

    monkeypatch.chdir(tmp_path)
    stored = tmp_path / "results/demo/datasets/sotu.parquet"
    write_frame(sotu.head(600), stored, {})
    assert "sotu_topics" not in datasets()
    write_frame(sotu, stored, {})
    assert (datasets()["sotu"].rows_per_author, datasets()["sotu_small"].rows) == (None, 840)
    assert datasets()["sotu_topics"].mechanisms == ["select", "metered", "scrub"]
    (tmp_path / "results/demo/private/sotu_small").mkdir(parents=True)
    (tmp_path / "results/demo/private/sotu_small/dp_bart-500.parquet").touch()
    assert datasets()["sotu_small"].mechanisms == ["dp_prompt", "dp_bart"]
