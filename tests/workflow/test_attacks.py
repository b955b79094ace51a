"""The default attacks through the whole workflow: on a built-in, on plug-ins and on finished rewrites."""

import json
import shutil

import attacked
import pandas as pd
import pytest
from checks import planned, snakemake, two_presidents

from dpsize_lib.cli import main
from dpsize_lib.disk.storage import read_frame, read_record

SEED = 918273645
LOOSE = "--max-epsilon=inf", "--max-linked=100", "--max-recovered=75", "--max-attack=100", "--min-utility=50"
CONFIG = {
    "results": "out",
    "datasets": {
        "d": {
            "path": "d.csv",
            "label": "era",
            "attribute": "president",
            "neighbors": False,
            "mechanisms": ["diffractor", "disguise", "liar", "finished", "redact"],
        }
    },
    "mechanisms": {
        "diffractor": {"budgets": [3]},
        "disguise": {"type": "attacked:Disguise"},
        "liar": {"type": "attacked:Copy", "budgets": [1]},
        "finished": {"type": "files", "path": "done.csv", "guarantee": {"unit": "word", "epsilon": 1}},
    },
    "attacks": ["linkage", "reconstruction", "leakage", "informed"],
    "attack_options": {"leakage": {"tagger": False}},
    "sizes": [0.5, 1],
    "validation": {"share": 0.3},
    "report": {"audit": "none"},
    "noise_seed": SEED,
}


@pytest.fixture(scope="module")
def study(tmp_path_factory, sotu):
    folder, rows = tmp_path_factory.mktemp("attacked"), two_presidents(sotu, 400).reset_index(drop=True)
    rows.to_csv(folder / "d.csv", index=False)
    rows["text"].str.split().str[::3].str.join(" ").iloc[::-1].to_csv(folder / "done.csv", index_label="id")
    shutil.copy(attacked.__file__, folder)
    run = snakemake(folder, config=CONFIG)
    assert run.returncode == 0, run.stdout
    return folder


@pytest.fixture
def recommend(study, monkeypatch, capsys):
    def run(*arguments, folder=study):
        monkeypatch.chdir(folder)
        main(["recommend", "--configfile", "study.yaml", *arguments])
        return capsys.readouterr().out

    return run


def test_every_kind_of_mechanism_gets_every_measure(study):
    measures = pd.read_csv(study / "out/tables/measures.csv").query("variant != 'original'")
    new = ["linked", "linked_ceiling", "words_recovered", "names_leaked", "informed", "most_exposed"]
    measures = measures[measures["metric"].isin([*new, "strongest"])]
    assert len(measures) == 5 * 2 * 7
    assert measures["value"].between(measures["low"], measures["high"]).all()
    assert measures[["chance", "attacker"]].notna().all(axis=None)
    rows = measures.query("split == 1").set_index(["metric", "variant"]).sort_index()
    value = rows["value"]
    assert (value["strongest"] >= value["informed"]).all()
    assert (
        value["linked", "disguise"]
        == value["words_recovered", "liar-1"]
        == value["names_leaked", "liar-1"]
        == 100
    )
    assert value["linked", "redact"] == pytest.approx(value["linked_ceiling", "redact"])
    assert value["linked", "diffractor-3"] > 98 < value["linked_ceiling", "diffractor-3"]
    assert 28 < value["words_recovered", "finished"] < 48
    assert rows["not_tried"]["linked", "finished"] == "embedding, replay, likelihood"


def test_no_attack_is_given_the_seed_or_the_studys_own_noise(study):
    files = [*study.glob("out/attacks/**/*.parquet"), *study.glob("out/replays/**/*.parquet")]
    assert len(files) > 20
    assert not any(str(SEED) in json.dumps(read_record(path)) for path in files)
    real, fresh = (
        read_frame(study / f"out/{kind}/d/diffractor-3.parquet") for kind in ("private", "replays")
    )
    assert fresh.shape[1] == 9
    assert all((fresh[name] == real["text"]).mean() < 0.3 for name in fresh.columns[1:])


def test_a_false_claim_is_refuted_loudly(study):
    findings, page = ((study / "out" / name).read_text() for name in ("findings.txt", "report.html"))
    assert findings.count("THE GUARANTEE IS REFUTED") == 1
    assert "liar-1: THE GUARANTEE IS REFUTED" in findings
    assert all(part in page for part in ("liar-1: THE GUARANTEE IS REFUTED", "Words read back", "Ceiling"))


def test_recommend_rejects_what_can_be_linked_and_says_why(recommend):
    answer = recommend("--min-utility=55", "--max-attack=100")
    assert "No: nothing that was tried meets the limits" in answer
    assert "liar-1: No.\n  Guarantee: fails. The audit or an attack refuted its guarantee" in answer
    assert "of the rewrites to theirs. The limit is 10%" in answer
    with pytest.raises(SystemExit, match=r"^3$"):
        recommend("--strict")


def test_recommend_answers_in_json(recommend):
    answer = json.loads(recommend("--json", "--strict", *LOOSE))
    assert {row["variant"] for row in answer["recommended"]} == {"finished"}
    assert "linkage by embedding, replay, likelihood" in answer["recommended"][0]["not_tried"]
    rejected = {row["variant"]: row["reasons"] for row in answer["rejected"]}
    assert "read back from a rewrite alone" in rejected["diffractor-3"][0]
    assert "The limit is 75%" in rejected["diffractor-3"][0]
    assert "a control" in rejected["redact"][0]


def test_the_best_attacker_at_any_size_counts(study, recommend):
    strongest = pd.read_csv(study / "out/tables/measures.csv").query("metric == 'strongest'")
    answer = json.loads(recommend("--json"))
    for row in answer["rejected"]:
        assert row["attack"] >= strongest.loc[strongest["variant"] == row["variant"], "value"].max()
    assert len(answer["rejected"]) == 5


def test_a_smaller_size_repeats_no_attack_that_exists(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    assert planned(tmp_path, config=CONFIG) == {}
    jobs = planned(tmp_path, config=CONFIG | {"sizes": [0.25, 0.5, 1]})
    assert jobs["run_attack"] == 6  # the informed attacker, on the original and five variants
    assert "replay_dataset" not in jobs


def test_nothing_passes_while_a_larger_sizes_attacker_is_unfinished(study, recommend, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    (tmp_path / "out/predictions/d/linear/adaptive/finished/1/0.parquet").unlink()
    answer = json.loads(recommend("--json", *LOOSE, folder=tmp_path))
    [entry] = (row for row in answer["rejected"] if row["variant"] == "finished")
    assert entry["answer"] == "Not known"
    assert entry["reasons"][0].startswith("Not tried yet: the attackers of some sizes")
