"""Which jobs `noise_seeds` adds, in a study whose jobs only pretend to run."""

import json
from collections import Counter
from pathlib import Path

import pytest
from receipts import graph_of, pretend_to_finish

from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.summaries import report_config

CONFIG = {
    "results": "out",
    "datasets": {
        "d": {
            "path": "d.csv",
            "attribute": "author",
            "mechanisms": ["diffractor", "match", "shuffle", "redact", "diffractor_no_noise", "theirs"],
        }
    },
    "mechanisms": {
        "diffractor": {"budgets": [1], "unknown_words": "mask"},
        "match": {"budgets": [1]},
        "theirs": {"type": "files", "path": "d.csv"},
    },
    "neighbors": {"encoder": {"model": "./encoder"}},
    "attacks": ["linkage", "informed"],
    "sizes": [1],
}


@pytest.fixture(autouse=True)
def _corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d.csv").write_text("text,label,author\n" + "".join(f"t {n},{n % 2},{n % 3}\n" for n in range(40)))
    Path("encoder").mkdir()
    Path("encoder/config.json").write_text("{}")


def pending_by_variant(**changes):
    """Return how many jobs are to do for each variant or repeat, and the rules of those that have none."""
    graph = graph_of(CONFIG | changes)
    jobs = graph.pending_jobs(graph.all_jobs())
    counts = Counter(job.wildcards["variant"] for job in jobs if "variant" in job.wildcards)
    return counts, {job.rule for job in jobs if "variant" not in job.wildcards}


@pytest.mark.parametrize(
    ("before", "seeds"), [({}, [7, 42]), ({"noise_seed": 5}, [5, 7]), ({"noise_seeds": [1, 2]}, [1, 7, 2])]
)
def test_a_further_seed_adds_only_the_work_that_depends_on_its_noise(before, seeds):
    pretend_to_finish(CONFIG | before)
    counts, other_rules = pending_by_variant(noise_seeds=seeds)
    assert set(counts) == {"diffractor-1@7", "match-1@7", "shuffle@7"}
    # The rewrite, its sample, three fits, embeddings, ranks, two attacks, fidelity and the inspection.
    assert counts["diffractor-1@7"] == 11
    assert {"score_dataset", "score_synthetic", "list_repeats", "write_report"} <= other_rules
    assert not {"build_dataset", "split_dataset", "train_attacker", "embed_public_texts"} & other_rules


def test_one_seed_is_the_same_as_noise_seed():
    pretend_to_finish(CONFIG | {"noise_seed": 5})
    assert pending_by_variant(noise_seeds=[5]) == ({}, {"write_manifest"})
    with pytest.raises(DpsizeError, match="two or more 'noise_seeds'"):
        graph_of(CONFIG | {"noise_seeds": [5]}).job("list_repeats", {})


def test_the_seeds_reach_their_own_rewrites_and_no_attacker_or_report():
    graph = graph_of(CONFIG | {"noise_seeds": [918273645, 546372819]})
    seeded = {}
    for job in graph.all_jobs():
        if job.settings.get("seed") in graph.study.noise_seeds:
            seeded[job.wildcards["variant"]] = job.settings["seed"]
            assert job.rule in ("privatize_dataset", "synthesize")
    assert seeded["diffractor-1"] == seeded["match-1"] == seeded["redact"] == 918273645
    assert seeded["diffractor-1@546372819"] == seeded["match-1@546372819"] == 546372819
    shown = json.dumps(report_config(graph.study))
    assert "918273645" not in shown
    assert "546372819" not in shown


def test_a_seed_that_is_listed_twice_is_refused():
    with pytest.raises(DpsizeError, match="noise_seeds: 1 is listed twice"):
        graph_of(CONFIG | {"noise_seeds": [1, 1]})
