"""Scoring rewrites with no configuration, and corpora that come without a label or a table."""

import os
import subprocess
import sys
import threading

import datasets
import numpy as np
import pandas as pd
import pytest
from checks import follow, shared_servers, snakemake, two_presidents
from filelock import FileLock

from dpsize_lib import Guarantee, Rewriter, evaluate, load
from dpsize_lib.cli import main
from dpsize_lib.errors import DpsizeError

QUICK = {"attacks": ["linkage"], "report": {"audit": "none"}}


@pytest.fixture(autouse=True)
def _warm(monkeypatch):
    for name, value in shared_servers().items():
        monkeypatch.setenv(name, value)


def values(result):
    return result.measures.groupby(["variant", "metric"])["value"].first()


def test_the_readmes_example_finds_that_copies_hide_nothing(tmp_path, sotu, capsys):
    rows = two_presidents(sotu, 150)
    columns = {
        "text": rows["text"],
        "private": rows["text"],
        "stars": rows["era"],
        "author": rows["president"],
    }
    pd.DataFrame(columns).to_csv(tmp_path / "reviews.csv")
    printed = follow("own-mechanism.md", tmp_path, slice(1))
    result = load(tmp_path / "results/evaluation")
    found = values(result)
    assert found["rewritten", "linked"] == found["rewritten", "words_recovered"] == 100
    assert found["rewritten", "names_leaked"] == 100
    assert found["rewritten", "utility"] == found["original", "utility"]
    assert found["rewritten", "adaptive"] == found["original", "static"]
    assert "100.0% (" in printed
    assert "<html" in result.report.read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results", "reviews.csv"]

    (tmp_path / "reviews.csv").unlink()
    main(["recommend", "--configfile", str(result.folder / "study.yaml")])
    printed = capsys.readouterr().out
    assert "no privacy guarantee" in printed
    assert "not finished" not in printed

    before = (result.folder / "study.yaml").read_text()
    with pytest.raises(DpsizeError, match="epsilon"):
        evaluate(
            "reviews.csv", rewritten="private", guarantee={"epsilon": -1, "unit": "a"}, out=result.folder
        )
    assert not result.report.exists()
    with pytest.raises(DpsizeError, match="no finished study"):
        load(result.folder)
    assert (result.folder.rename(tmp_path / "moved") / "study.yaml").read_text() == before
    with pytest.raises(SystemExit, match="was moved"):
        main(["recommend", "--configfile", str(tmp_path / "moved/study.yaml")])


def test_an_object_is_the_same_in_every_process(tmp_path):
    script = (
        "from dpsize_lib import Rewriter; from dpsize_lib.evaluation.objects import *\n"
        "for epsilon in (1, 2): print(handed_over(Rewriter('diffractor', epsilon).mechanism, Path('m')))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second
    assert len(set(first.splitlines())) == 2


@pytest.mark.slow
def test_a_data_set_with_nothing_but_texts_refutes_a_false_claim(sotu):
    texts = sotu["text"].head(100).tolist()
    data = datasets.Dataset.from_dict({"a": texts, "b": [text.upper() for text in texts]})
    result = evaluate(data, "a", "b", guarantee={"epsilon": 1, "unit": "document"}, **QUICK)
    assert values(result)["rewritten", "linked"] == 100
    assert "utility" not in set(result.measures["metric"])
    assert "REFUTED" in result._repr_html_()
    folder = result.folder
    del result
    assert not folder.exists()


@pytest.mark.slow
def test_an_object_is_replayed_for_the_attacks(tmp_path, sotu):
    class Silent:
        def guarantee(self):
            return Guarantee("pure", "document", 1)

        def rewrite(self, texts, rng):
            return [f"nothing {number}" for number in rng.integers(5, size=len(texts))]

    rows = two_presidents(sotu, 300).set_index("year")
    result = evaluate(
        rows, mechanism=Silent(), attribute="president", out=tmp_path / "e", attacks=["linkage", "informed"]
    )
    found = values(result)
    assert found["rewritten", "linked"] < 3
    assert found["rewritten", "informed"] < 70 < found["original", "strongest"]
    assert "| original " in str(result)
    assert not list(result.folder.glob(".*.p*"))
    assert "Use: fails. The file has no label." in result.findings


def test_a_second_evaluation_is_kept_out_of_a_folder_that_is_in_use(tmp_path):
    frame = pd.DataFrame({"text": ["a"], "new": ["b"]})
    with pytest.raises(DpsizeError, match="Did you mean"):
        evaluate(frame, rewritten="neww", out=tmp_path)
    (tmp_path / "findings.txt").write_text("the other's")
    with FileLock(tmp_path / ".evaluation.lock"), pytest.raises(DpsizeError, match="Another evaluation"):
        evaluate(frame, rewritten="new", out=tmp_path)
    assert (tmp_path / "findings.txt").exists()


@pytest.mark.slow
def test_unchanged_texts_that_are_out_of_step_get_a_no(tmp_path, sotu):
    texts = sotu["text"].head(200).to_numpy()
    frame = pd.DataFrame(
        {"text": texts, "new": [*texts[:20], *np.roll(texts[20:], 5)], "label": [0, 1] * 100}
    )
    claim = {"epsilon": 8, "unit": "document"}
    result = evaluate(frame, "text", "new", "label", guarantee=claim, out=tmp_path / "e", **QUICK)
    assert "Can corpus be released? No" in result.findings
    assert "Repeated originals: fails. 200 rewrites" in result.findings


def test_mistakes_are_named_before_anything_runs(tmp_path):
    frame, locked = pd.DataFrame({"text": ["a"], "new": ["b"]}), Rewriter("diffractor", 1)
    locked.mechanism.lock = threading.Lock()
    (tmp_path / "mine.txt").touch()
    for arguments, message in [
        ({"rewritten": "neww"}, "Did you mean 'new'"),
        ({}, "either the column"),
        ({"rewritten": "text"}, "both the original"),
        ({"rewritten": "new", "out": tmp_path}, "something other than an evaluation"),
        ({"rewritten": "new", "atacks": []}, "unknown key 'atacks'"),
        ({"mechanism": locked}, "cannot be copied"),
    ]:
        with pytest.raises(DpsizeError, match=message):
            evaluate(frame, **arguments)
    with pytest.raises(DpsizeError, match="no finished study"):
        load(tmp_path)


@pytest.mark.slow
def test_thousands_of_files_by_fifty_authors_go_to_a_report(tmp_path, sotu):
    """Each author has a word of their own, and the test part is given."""
    for number, text in enumerate(sotu["text"].head(2500)):
        folder = tmp_path / "c" / ("test" if number < 500 else "train") / f"author {number % 50}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(f"{text}\n{f'mark{number % 50} ' * 5}")
    dataset = {"path": "c/*/*/*.txt", "from_path": ["part", "author"], "attribute": "author", "label": None}
    dataset |= {"validation": {"column": "part", "value": "test"}, "neighbors": False}
    config = {
        "datasets": {"c": dataset},
        "mechanisms": {"diffractor": {"budgets": [3]}},
        "sizes": [0.25, 0.5, 1],
    }
    run = snakemake(tmp_path, config=config)
    assert run.returncode == 0, run.stdout
    attacks = load(tmp_path / "results/study").measures.query("metric == 'static' and split == 1")
    assert attacks[["rows", "units"]].to_numpy().tolist() == [[2000, 500]] * 2
    assert np.all(attacks["value"] > [95, 0])
    assert attacks["value"].iloc[1] < 30  # the marks are masked
    assert "author 7" not in (tmp_path / "results/study/report.html").read_text()
