"""The mechanisms with tight guarantees, the baselines and scrubbing, through a whole study."""

import json
import math

import pandas as pd
import pytest
from checks import assert_plain_error, dry_run, planned, snakemake, two_presidents

from dpsize_lib.cli import main
from dpsize_lib.disk.storage import write_frame

BOUNDS = {"select-2": 2, "metered-20": 20, "floor-3": 12}
OPEN = ["santext-4", "tem-4", "custext-3", "scrub"]


@pytest.fixture(scope="module")
def study(tmp_path_factory, sotu, models):
    folder = tmp_path_factory.mktemp("mechanisms")
    two_presidents(sotu, 200).to_csv(folder / "d.csv")
    mechanisms = {
        "select": {"model": models.bert, "budgets": [2], "pool_size": 50},
        "metered": {
            "model": models.chat,
            "budgets": [20],
            "max_new_tokens": 8,
            "max_input_tokens": 60,
            "long_texts": "cut",
        },
        "floor": {
            "type": "dp_prompt",
            "model": models.gpt,
            "sampling": "floor",
            "budgets": [3],
            "max_new_tokens": 4,
            "long_texts": "cut",
        },
        **{
            name: {"budgets": [budget], "words": 1000}
            for name, budget in (("santext", 4), ("tem", 4), ("custext", 3))
        },
    }
    dataset = {"path": "d.csv", "label": "era", "attribute": "president", "rows_per_author": 40}
    config = {
        "results": "out",
        "datasets": {"d": dataset | {"mechanisms": [*mechanisms, "scrub"]}},
        "mechanisms": mechanisms,
        "neighbors": {"encoder": {"model": models.bert}},
        "attacks": ["linkage", "reconstruction"],
        "validation": {"share": 0.3},
        "audit": {"trials": 100},
        "preview_texts": 4,
        "sizes": [1],
    }
    run = snakemake(folder, "all", "preview", "audit", config=config)
    assert run.returncode == 0, run.stdout
    return folder


@pytest.mark.slow
def test_all_stand_on_one_scale_beside_scrubbing(study):
    rows = pd.read_csv(study / "out/tables/by_epsilon.csv", index_col="variant")
    assert rows["epsilon_per_document"].to_dict() == BOUNDS | dict.fromkeys([*OPEN, "original"], math.inf)
    assert rows["epsilon_per_document"].is_monotonic_increasing
    measures = pd.read_csv(study / "out/tables/measures.csv").set_index(["metric", "variant"])["value"]
    for metric in ("utility", "linked"):
        stated = measures[metric].to_dict()
        assert rows[metric].dropna().to_dict() == pytest.approx(stated)
        assert rows.loc["tem-4", f"{metric}_less_scrub"] == pytest.approx(stated["tem-4"] - stated["scrub"])
    assert rows.loc["scrub", "linked"] > 95 > 25 > rows.loc["select-2", "linked"]
    assert "no bound" in (study / "out/figures/by_epsilon.svg").read_text()
    assert "Against scrub" in (study / "out/report.html").read_text()


@pytest.mark.slow
def test_each_is_previewed_audited_and_attacked_with_its_likelihood(study):
    verdicts = pd.read_csv(study / "out/tables/audit.csv").groupby("variant")["verdict"].agg(set)
    for name in [*BOUNDS, *OPEN]:
        assert name in (study / "out/preview.md").read_text()
        assert verdicts[name] - {"inconclusive"} == {"no claim" if name == "scrub" else "not refuted"}
        linkage = pd.read_parquet(study / f"out/attacks/d/linkage/{name}/1.parquet")
        assert ("ties likelihood" in linkage) == (name != "scrub")


@pytest.mark.slow
def test_the_cap_gives_a_bound_per_author(study, monkeypatch, capsys):
    monkeypatch.chdir(study)
    main(["recommend", "--configfile", "study.yaml", "--json"])
    answer = json.loads(capsys.readouterr().out)
    epsilons = {row["variant"]: row["criteria"][0] for row in answer["rejected"]}
    assert (epsilons["select-2"]["value"], epsilons["select-2"]["answer"]) == (80, "No")
    assert "no bound" in epsilons["tem-4"]["sentence"]


def test_a_pool_of_the_corpus_is_refused_before_any_job(tmp_path, sotu):
    sotu.head(100).to_csv(tmp_path / "pool.csv")
    config = {
        "datasets": {"d": {"bundled": "sotu", "label": "year", "mechanisms": ["select"]}},
        "mechanisms": {"select": {"pool": {"path": "pool.csv"}}},
    }
    assert_plain_error(dry_run(tmp_path, config=config), "dataset 'd'", "select.pool.path")


def test_a_pool_of_one_of_the_joined_columns_is_refused(tmp_path, sotu):
    rows = sotu.head(100).assign(title=lambda rows: rows["text"].str.split().str[:7].str.join(" "))
    rows.to_csv(tmp_path / "d.csv")
    rows["title"].to_csv(tmp_path / "pool.csv")
    config = {
        "datasets": {
            "d": {"path": "d.csv", "text": ["title", "text"], "label": "year", "mechanisms": ["select"]}
        },
        "mechanisms": {"select": {"pool": {"path": "pool.csv", "text": "title"}}},
    }
    assert_plain_error(dry_run(tmp_path, config=config), "dataset 'd'", "select.pool.path")


def test_a_default_study_that_was_stored_with_dp_bart_keeps_it(tmp_path, sotu):
    write_frame(sotu, tmp_path / "results/demo/datasets/sotu.parquet", {})
    target, stored = "results/demo/tables/sotu_small.csv", tmp_path / "results/demo/private/sotu_small"
    assert "dp_bart" not in dry_run(tmp_path, target).stdout
    (stored / "dp_bart-500.parts").mkdir(parents=True)
    assert "dp_bart-1500" in dry_run(tmp_path, target).stdout


def test_the_papers_three_mechanisms_have_a_small_study(tmp_path):
    assert planned(tmp_path, base=["paper_small.yaml"])["privatize_dataset"] == 3 * 3
