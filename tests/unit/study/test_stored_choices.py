"""A new study gets the safe defaults, and a stored one keeps what it was made with."""

import json

import pandas as pd
import pytest

from dpsize_lib.config import parse
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.mechanisms import mechanism_for_job
from dpsize_lib.study.config import Config
from dpsize_lib.study.jobs import Study

CELL = {
    "dataset": "d",
    "classifier": "transformer",
    "role": "utility",
    "variant": "original",
    "size": "1",
    "seed": "0",
}


@pytest.fixture
def config(tmp_path):
    return {"results": str(tmp_path), "datasets": {"d": {"bundled": "sotu", "mechanisms": ["select"]}}}


def jobs(config):
    study = Study(parse(Config, config))
    return json.loads(study.privatize_settings("d", "select-8")), json.loads(study.train_settings(CELL))


def choices(config):
    study, (rewriting, training) = Study(parse(Config, config)), jobs(config)
    reading = mechanism_for_job(rewriting, "cpu").settings.long_texts
    return study.validation("d").duplicates, reading, training["options"].get("long_texts", "cut")


def test_stored_cuts_and_splits_are_kept_until_the_user_chooses(config, tmp_path):
    assert choices(config) == ("near", "whole", "split")
    cuts = {
        "mechanisms": {"select": {"long_texts": "cut"}},
        "classifiers": {"transformer": {"long_texts": "cut"}},
    }
    rewriting, training = jobs(config | cuts)
    assert "long_texts" not in json.dumps([rewriting, training])  # as commit 802a3a6 stored them
    rows = pd.DataFrame({"id": ["0"]})
    write_frame(rows, tmp_path / "private/d/select-8.parquet", {"settings": rewriting})
    fit = {"settings": training, "sample": {"duplicates": "together"}}
    write_frame(rows, tmp_path / "predictions/d/transformer/utility/original/1/0.parquet", fit)

    assert choices(config) == ("together", "cut", "cut")
    assert jobs(config) == (rewriting, training)
    assert Study(parse(Config, config)).unchosen_cuts == ["select"]
    assert Study(parse(Config, config | cuts)).unchosen_cuts == []
    assert choices(config | {"mechanisms": {"select": {"long_texts": "whole"}}})[1] == "whole"


def test_a_manifest_keeps_the_choices_of_its_study(config):
    recorded = json.loads(Study(parse(Config, config)).manifest_settings())["config"]
    assert choices({"dpsize_version": "0.1.0", "config": recorded}) == ("near", "whole", "split")
    del recorded["validation"]["duplicates"], recorded["mechanisms"]["select"]["long_texts"]
    del recorded["classifiers"]["transformer"]["long_texts"]
    assert choices({"dpsize_version": "0.1.0", "config": recorded}) == ("together", "cut", "cut")
