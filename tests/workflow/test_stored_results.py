"""One finished study of a private file, whose source and results are then changed in turn."""

import os
import shutil

import pandas as pd
import pytest
from checks import assert_plain_error, dry_run, planned, snakemake, two_presidents

from dpsize_lib import load
from dpsize_lib.cli import main
from dpsize_lib.disk import storage
from dpsize_lib.disk.checksums import digest
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.study.config import load_config

SOURCE, STUDY, LEFT = "in {final}.csv", ("--configfile", "study.yaml"), "asked_to_leave"
DATASET = {"path": SOURCE, "label": "era", "attribute": "president", "drop": {"president": [LEFT]}}
CONFIG = {
    "results": "out",
    "datasets": {"d": DATASET | {"neighbors": False}},
    "mechanisms": {"diffractor": {"budgets": [3]}},
    "sizes": [1],
    "report": {"audit": "none"},
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, sotu):
    folder, rows = tmp_path_factory.mktemp("finished"), two_presidents(sotu, 200)
    rows.iloc[:7, rows.columns.get_loc("president")] = LEFT
    rows.iloc[7:12, rows.columns.get_loc("text")] = "[deleted]"
    rows.to_csv(folder / SOURCE)
    (folder / SOURCE).chmod(0o600)
    run = snakemake(folder, "--printshellcmds", config=CONFIG)
    assert run.returncode == 0, run.stdout
    assert LEFT not in run.stdout
    return folder


@pytest.fixture
def study(finished, tmp_path, monkeypatch):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_no_result_is_more_readable_than_the_corpus(finished):
    files = [path for path in finished.glob("out/**/*") if path.is_file()]
    assert len(files) > 50
    assert [path for path in files if path.stat().st_mode & 0o077] == []


def test_who_was_left_out_is_named_nowhere(finished):
    assert len(read_frame(finished / "out/datasets/d.parquet")) == 188
    files = [path for path in finished.rglob("*") if path.is_file() and LEFT.encode() in path.read_bytes()]
    assert sorted(path.name for path in files) == [SOURCE, "study.yaml"]


def test_the_report_warns_of_a_placeholder(finished):
    assert "placeholder such as [removed] are left out: 5." in load(finished / "out").findings


def test_a_dataset_that_was_stored_with_its_filters_is_kept_until_they_change(study, monkeypatch):
    """The first release stored them so."""
    shutil.rmtree(".snakemake")
    shutil.rmtree("out/receipts")
    path, dataset = study / "out/datasets/d.parquet", load_config([study / "study.yaml"]).datasets["d"]
    record = read_record(path)
    del record["settings"]["filters"]
    record["settings"] |= {"source": dataset.content(), "fingerprints": [digest(study / SOURCE)]}
    rows = read_frame(path)
    monkeypatch.setattr(storage, "FORMAT_VERSION", 1)
    write_frame(rows, path, record)
    target = "out/datasets/d.parquet"
    assert not planned(study, target, *STUDY)
    other = CONFIG["datasets"]["d"] | {"drop": {"president": ["Barack Obama"]}}
    assert "build_dataset" in planned(study, target, config=CONFIG | {"datasets": {"d": other}})


def test_without_snakemakes_notes_the_receipts_decide(study, capsys):
    shutil.rmtree(".snakemake")
    assert not planned(study, *STUDY)
    changed = planned(study, config=CONFIG | {"analysis": {"target_utility": 50}})
    assert "draw_conclusions" in changed
    assert "train_model" not in changed

    before = (study / SOURCE).stat()
    (study / SOURCE).write_text((study / SOURCE).read_text().replace("the", "teh"))
    os.utime(SOURCE, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert {"build_dataset", "privatize_dataset", "train_model"} <= set(planned(study, config=CONFIG))
    with pytest.raises(SystemExit, match="No size of any variant"):
        main(["recommend", *STUDY])


def test_a_study_opens_once_its_source_is_deleted(study, capsys):
    (study / SOURCE).unlink()
    for command, said in {
        "status": "is finished",
        "report": "The report is",
        "recommend": "diffractor-3",
    }.items():
        main([command, *STUDY])
        assert said in capsys.readouterr().out
    pd.testing.assert_frame_equal(
        load("out").measures, pd.read_csv("out/tables/measures.csv"), check_dtype=False
    )
    more = planned(study, config=CONFIG | {"mechanisms": {"diffractor": {"budgets": [1, 3]}}})
    assert (more["privatize_dataset"], more.get("build_dataset")) == (1, None)
    assert "build_dataset" not in planned(study, "--forceall", config=CONFIG)
    other = CONFIG["datasets"]["d"] | {"top_attributes": 2}
    assert_plain_error(dry_run(study, config=CONFIG | {"datasets": {"d": other}}), "does not exist")


@pytest.mark.parametrize(
    ("name", "size", "rule"), [("report.html", 0, "write_report"), ("tables/d.md", 9, "tabulate_dataset")]
)
def test_a_cut_table_or_report_is_made_again(study, name, size, rule):
    os.truncate(study / "out" / name, size)
    assert rule in planned(study, *STUDY)


def test_a_damaged_attacker_is_trained_again(study):
    os.truncate("out/attackers/d/linear/1/0/weights.npz", 1000)
    assert {"train_attacker", "apply_attacker"} <= set(planned(study, *STUDY))


def test_an_attacker_whose_damage_keeps_its_size_and_date_is_named(study):
    weights = study / "out/attackers/d/linear/1/0/weights.npz"
    before = weights.stat()
    weights.write_bytes(bytes(before.st_size))
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    (study / (applied := "out/predictions/d/linear/static/diffractor-3/1/0.parquet")).unlink()
    assert_plain_error(snakemake(study, applied, *STUDY), "out/attackers/d/linear/1/0 is damaged")


def test_a_run_from_another_folder_does_not_pass_for_this_ones(study, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    (other / SOURCE).write_text((study / SOURCE).read_text().replace("the", "teh"))
    (other / "out").symlink_to(study / "out")
    assert snakemake(other, "out/datasets/d.parquet", config=CONFIG).returncode == 0
    assert {"build_dataset", "train_model"} <= set(planned(study, *STUDY))


def test_figures_embed_no_type_3_font(finished):
    content = (finished / "out/figures/by_epsilon.pdf").read_bytes()
    assert b"/CIDFontType2" in content
    assert b"/Type3" not in content
