"""Notes of releases in a stored study's folder reach the ledger."""

import json
from pathlib import Path

import pandas as pd
import pytest
import surveys

from dpsize_lib.config import parse
from dpsize_lib.corpora.datasets import from_file, write_dataset
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.graph import JobGraph
from dpsize_lib.ledger.account import Account
from dpsize_lib.ledger.place import release_names
from dpsize_lib.runtime.job import leaving_receipt
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study
from dpsize_lib.upgrade import upgrade

NOTE = Path("out/releases/0123.json")


@pytest.fixture(autouse=True)
def _source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user"))
    surveys.corpus(0, 60, rows_per_author=3).to_csv("d.csv")
    NOTE.parent.mkdir(parents=True)


def open_study(name="d", **settings):
    dataset = {"path": "d.csv", "label": "topic", **settings}
    return Study(parse(Config, {"results": "out", "datasets": {name: dataset}}))


def store_dataset(study, name="d"):
    job = JobGraph(study).job("build_dataset", {"dataset": name})
    with leaving_receipt(job):
        write_dataset(*from_file(study.config.datasets[name]), job.settings, Path(job.outputs[0]))


def write_note(mark="d"):
    note = {"dataset": "d", "file": "old.csv", "date": "2026-12-01", "marks": [key_of(mark)]}
    NOTE.write_text(json.dumps(note | {"epsilon_per_document": "8.0", "delta": 0.0}))


def spent(study, name="d"):
    """Return the most that a person has lost, after entering the notes."""
    upgrade(study.config)
    frame = read_frame(Path(study.dataset_file(name)))
    return Account(study, name, frame).loss(4, 0).earlier_epsilon


def test_without_notes_no_ledger_is_made():
    upgrade(open_study().config)
    assert not Path("user").exists()


@pytest.mark.parametrize(("person", "epsilon"), [("row", 8), ("author", 24)])
def test_a_note_counts_once_and_outlives_its_file(person, epsilon):
    study = open_study(person=person)
    store_dataset(study)
    write_note()
    assert spent(study) == spent(study) == epsilon
    NOTE.unlink()
    assert spent(study) == epsilon
    assert release_names(study.config) == ["0123"]


def test_a_note_waits_until_a_dataset_of_its_source_is_stored():
    study = open_study("renamed")
    write_note(mark=str(Path("d.csv").resolve()))
    upgrade(study.config)
    assert release_names(study.config) == []
    store_dataset(study, "renamed")
    assert spent(study, "renamed") == 8


def test_a_note_of_another_source_is_left_alone():
    study = open_study()
    store_dataset(study)
    write_note(mark="other")
    assert spent(study) == 0


@pytest.mark.parametrize(("person", "epsilon"), [("row", 8), ("author", 24)])
def test_everyone_is_charged_if_the_source_changed_before_the_note_was_entered(person, epsilon):
    store_dataset(open_study(person=person))
    write_note()
    rows = pd.read_csv("d.csv")
    rows.assign(text="edited " + rows["text"], author="new " + rows["author"]).to_csv("edited.csv")
    study = open_study(person=person, path="edited.csv")
    upgrade(study.config)
    store_dataset(study)
    assert spent(study) == epsilon


@pytest.mark.parametrize("content", ["{", "{}"])
def test_a_damaged_note_is_an_error(content):
    NOTE.write_text(content)
    with pytest.raises(DpsizeError, match="damaged"):
        upgrade(open_study().config)
