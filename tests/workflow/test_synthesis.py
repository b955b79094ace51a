"""Studies of synthesizers, from the corpus to the verdict and the released file."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import tiny_models
from browser import needs_browser, opened
from checks import blocks, planned, snakemake
from synthesis import FILLERS, TOPICS, topic_rows

from dpsize_lib import evaluate, load
from dpsize_lib.cli import main
from dpsize_lib.release import attempt

pytestmark = pytest.mark.slow
ENCODER = {"encoder": {"model": "google/bert_uncased_L-2_H-128_A-2"}}
COPIER = """
from dpsize_lib import Guarantee, Summary

class Copier:
    def guarantee(self):
        return Guarantee("pure", "person", 1.0)

    def measure(self, rows, rng):
        self.rows = rows
        return Summary(dict(rows["label"].value_counts() + rng.laplace()))

    def write(self, summary, rows, rng):
        return self.rows.sample(rows or len(self.rows), replace=bool(rows), random_state=rng)
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory, sotu):
    folder = tmp_path_factory.mktemp("synthesis")
    rows = topic_rows(2400, shares=(3, 2, 1))
    rows.assign(author=[f"writer {number % 1200}" for number in rows.index]).to_csv(folder / "posts.csv")
    topic_rows(400, seed=1).to_csv(folder / "pool.csv")
    topic_rows(40, seed=2).to_csv(folder / "few.csv")
    sotu.head(200).to_csv(folder / "speeches.csv")
    (folder / "copier.py").write_text(COPIER)
    (folder / "ledger").mkdir()
    writer = tiny_models.cased_writers(folder, [*sotu["text"][:300], *rows["text"][:300]])["gpt"]
    config = {
        "results": "out",
        "ledger": "ledger",
        "datasets": {
            "posts": {
                "path": "posts.csv",
                "person": "author",
                "mechanisms": ["match", "unfit", "steer", "copier"],
            },
            "few": {"path": "few.csv", "mechanisms": ["match"]},
            "capped": {"subset_of": "posts", "rows_per_author": 1, "mechanisms": ["match"]},
            "bare": {"path": "posts.csv", "label": None, "person": "author", "mechanisms": ["vote"]},
        },
        "mechanisms": {
            "match": {"budgets": [4], "pool": {"path": "pool.csv"}},
            "vote": {"budgets": [4], "pool": {"path": "pool.csv"}},
            "unfit": {"type": "match", "budgets": [4], "pool": {"path": "speeches.csv"}},
            "steer": {"budgets": [4], "model": writer, "rows": 60, "max_new_tokens": 16},
            "copier": {"type": "copier:Copier", "synthesizer": True},
        },
        "neighbors": ENCODER,
        "sizes": [0.5, 1],
        "validation": {"share": 0.4},
        "report": {"audit": "none", "examples": 2},
    }
    jobs = planned(folder, config=config)
    # Each corpus and each distinct pool is embedded once, for all mechanisms and sizes.
    assert (jobs["embed_texts"], jobs["embed_public_texts"], jobs["synthesize"]) == (4, 3, 14)
    run = snakemake(folder, config=config)
    assert run.returncode == 0, run.stdout
    return folder


@pytest.fixture
def dpsize(finished, tmp_path, monkeypatch, capsys):
    """Run a command on a copy of the study, and return what it printed."""
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "study"))

    def run(*arguments):
        main([*arguments, "--configfile", "study.yaml"])
        return capsys.readouterr().out

    return run


def verdicts(dpsize, *flags):
    answer = json.loads(dpsize("recommend", "--json", *flags))
    return {
        (entry["dataset"], entry["variant"]): entry for entry in answer["recommended"] + answer["rejected"]
    }


def failed(entry):
    return {criterion["title"] for criterion in entry["criteria"] if criterion["answer"] == "No"}


def test_each_verdict_has_its_own_reason_and_no_paired_attack(dpsize):
    entries = verdicts(dpsize)
    assert entries["posts", "match-4"]["answer"] == entries["bare", "vote-4"]["answer"] == "Yes"
    assert failed(entries["few", "match-4"]) == {"People"}
    assert failed(entries["capped", "match-4"]) == {"Guarantee"}
    assert "Fit" in failed(entries["posts", "unfit-4"])
    assert "'pool'" in entries["posts", "unfit-4"]["next_steps"][0]
    assert failed(entries["posts", "copier"]) == {"Guarantee", "Membership", "Copies"}
    for entry in entries.values():
        assert entry["linked"] is entry["words_recovered"] is None
        assert not {"Linked", "Read back"} & {criterion["title"] for criterion in entry["criteria"]}
    assert failed(verdicts(dpsize, "--max-epsilon", "3")["posts", "match-4"]) == {"Epsilon per person"}


def test_a_datasets_early_verdict_is_that_of_the_report(finished):
    verdicts = [path.read_text() for path in sorted((finished / "out/verdicts").glob("*.txt"))]
    findings = (finished / "out/findings.txt").read_text()
    assert len(verdicts) == 4
    assert all(verdict in findings for verdict in verdicts)
    assert any("released? Yes" in verdict for verdict in verdicts)


def test_the_measures_are_in_the_table_and_a_second_run_does_nothing(finished):
    measures = load(finished / "out").measures.query("dataset == 'posts' and split == 1")
    values = measures.set_index(["variant", "metric"])["value"]
    assert values["match-4", "utility_on_original"] > 90
    assert values["copier", "membership"] > 95 > 10 > values["match-4", "membership"]
    assert values["match-4", "corpus_fit"] > 90 > 25 > values["unfit-4", "corpus_fit"]
    assert (finished / "out/figures/utility_by_size.png").is_file()
    assert planned(finished, "--configfile", "study.yaml") == {}


def test_check_warns_before_any_run(dpsize):
    warnings = [line for line in dpsize("check").splitlines() if line.startswith("  warning")]
    assert sum("unfit: The pool does not fit" in line for line in warnings) == 1
    assert sum("too few people" in line for line in warnings) == 1
    assert sum("'rows_per_author'" in line for line in warnings) == 1
    assert not any("match: The pool" in line for line in warnings)


def test_further_files_come_from_the_stored_summary_at_no_cost(dpsize, monkeypatch):
    options = ["--dataset", "posts", "--variant", "match-4", "--max-epsilon", "4"]
    with monkeypatch.context() as patch:
        patch.setattr(attempt, "statement", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            dpsize("release", "first.csv", *options)
    dpsize("release", "first.csv", *options)
    dpsize("release", "second.csv", *options, "--rows", "5000")
    assert len(list(Path("ledger").glob("*.parquet"))) == 1

    second = pd.read_csv("second.csv")
    assert (list(second), len(second)) == (["text", "label"], 5000)
    assert set(second["text"]) <= set(pd.read_csv("pool.csv")["text"])
    sheets = [Path(f"{name}.datasheet.md").read_text() for name in ("first", "second")]
    shares = [re.findall(r"\| (\w+) +\| ([\d.]+)% +\| (\w+)", sheet) for sheet in sheets]
    assert [row[:2] for row in shares[0]] == [row[:2] for row in shares[1]]
    assert [float(row[1]) for row in shares[0]] == pytest.approx([50, 33.3, 16.7], abs=4)
    assert all(word in TOPICS[label] for label, _, word in shares[0])

    epsilons = {key: entry["criteria"][0]["value"] for key, entry in verdicts(dpsize).items()}
    assert (epsilons["posts", "match-4"], epsilons["posts", "steer-4"], epsilons["bare", "vote-4"]) == (
        4,
        8,
        8,
    )
    for summary in Path("out/releases").glob("summary-*"):
        summary.unlink()
    with pytest.raises(SystemExit, match="epsilon of 8"):
        dpsize("release", "third.csv", *options)


def test_files_of_steer_and_of_a_corpus_without_labels_are_released(dpsize):
    dpsize(
        "release", "a.csv", "--dataset", "posts", "--variant", "steer-4", "--rows", "30", "--despite-verdict"
    )
    assert len(pd.read_csv("a.csv")) == 30
    dpsize("release", "b.csv", "--dataset", "bare", "--variant", "vote-4")
    assert list(pd.read_csv("b.csv")) == ["text"]
    leading_word = re.search(r"leading words are: (\w+)", Path("b.datasheet.md").read_text())[1]
    assert leading_word not in FILLERS


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--dataset", "posts", "--variant", "copier", "--despite-verdict"], "refuted"),
        (["--dataset", "capped", "--variant", "match-4", "--despite-verdict"], "rows_per_author"),
        (["--dataset", "few", "--variant", "match-4", "--despite-verdict"], "too few"),
        (["--dataset", "posts", "--variant", "match-4", "--keep", "author"], "nobody's"),
        (["--dataset", "posts", "--variant", "match-4", "--rows", "0"], "at least 1"),
    ],
)
def test_a_refused_release_costs_nothing(dpsize, options, reason):
    with pytest.raises(SystemExit, match=reason):
        dpsize("release", "r.csv", *options)
    assert not [*Path().glob("r.*"), *Path("ledger").glob("*.parquet")]


@needs_browser
def test_the_page_follows_a_typed_limit(finished):
    with opened(finished / "out/report.html") as page:
        answer = page.locator("article[data-name=posts]")
        assert "release it with match-4" in answer.locator("h2").inner_text()
        answer.locator("input[name=max_epsilon]").fill("1")
        assert answer.get_attribute("data-answer") == "No"


def test_a_file_from_elsewhere_that_copies_some_rows_fails(tmp_path):
    real = topic_rows(600)
    pd.concat([real[:5], topic_rows(200, seed=1)]).to_csv(tmp_path / "theirs.csv")
    claim = {"epsilon": 1, "unit": "person"}
    files = {"synthetic": tmp_path / "theirs.csv", "held_out": real[400:]}
    result = evaluate(real[:400], label="label", **files, guarantee=claim, neighbors=ENCODER)
    values = result.measures.query("variant == 'synthetic'").set_index("metric")["value"]
    assert values["repeats"] == 5
    assert values["utility_on_original"] > 95
    assert "Copies: fails" in str(result)


def test_the_manuals_own_synthesizer_passes_its_audit(tmp_path, monkeypatch, capsys):
    [(name, _, code)] = [block for block in blocks("synthesis.md") if block[0]]
    (tmp_path / name).write_text(code)
    monkeypatch.chdir(tmp_path)
    main(
        [
            "audit",
            "--mechanism",
            "my_synthesizer:Shares",
            "--synthesizer",
            "--epsilon",
            "1",
            "--trials",
            "200",
        ]
    )
    assert "Shares-1: not refuted" in capsys.readouterr().out
