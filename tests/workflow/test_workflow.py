"""The workflow as users run it, on a small corpus with small random models."""

import copy
import functools
import json
import os
import shutil
import subprocess
import time
from collections import Counter
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from checks import assert_plain_error, copy_checkout, planned, snakemake, two_presidents

from dpsize_lib.config import parse
from dpsize_lib.disk.storage import read_embeddings, read_frame, read_record
from dpsize_lib.opening import open_study_files
from dpsize_lib.report.manifest import manifest
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study

VARIANTS = ["diffractor-1", "dp_prompt-8", "dp_bart-500"]
ANALYSIS = {
    "score_dataset",
    "collect_scores",
    "regress_gamma",
    "tabulate_dataset",
    "plot_gamma",
    "draw_conclusions",
    "compare_mechanisms",
    "write_report",
    "write_manifest",
}


@pytest.fixture(scope="module")
def study(tmp_path_factory, sotu, models):
    folder = tmp_path_factory.mktemp("a study")
    rows = two_presidents(sotu, 200)
    rows.assign(hint="we must act").to_csv(folder / "my corpus.csv", index=False)
    config = {
        "results": "out",
        "datasets": {
            "speeches": {
                "path": "my corpus.csv",
                "label": "era",
                "attribute": "president",
                "text_pair": "hint",
                "mechanisms": ["diffractor", "dp_prompt", "dp_bart"],
            }
        },
        "mechanisms": {
            "diffractor": {"budgets": [1]},
            "dp_prompt": {"model": models.t5, "budgets": [8], "max_new_tokens": 8, "long_texts": "cut"},
            "dp_bart": {"model": models.bart, "budgets": [500], "long_texts": "cut"},
        },
        "classifier": ["linear", "transformer"],
        "classifiers": {"transformer": {"model": models.bert, "epochs": 1, "long_texts": "cut"}},
        "neighbors": {"encoder": {"model": models.bert}},
        "validation": {"share": 0.3},
        "sizes": [0.5, 1],
        "seeds": [0],
    }
    run = snakemake(folder, config=config)
    assert run.returncode == 0, run.stdout
    return SimpleNamespace(
        folder=folder, out=folder / "out", config=config, output=run.stdout, texts=rows["text"]
    )


def test_scores_hold_one_row_per_key_and_follow_from_the_predictions(study):
    scores = pd.read_csv(study.out / "tables/scores.csv")
    assert list(scores.columns[:6]) == ["dataset", "split", "mechanism", "epsilon", "metric", "value"]
    assert not scores.duplicated(list(scores.columns[:5])).any()
    assert len(scores) == 2 * (3 + 3 * 8)
    both = pd.read_csv(study.out / "tables/scores_by_classifier.csv")
    assert both["classifier"].value_counts().to_dict() == {"linear": len(scores), "transformer": len(scores)}

    def accuracy(role, variant):
        rows = read_frame(study.out / f"predictions/speeches/linear/{role}/{variant}/1/0.parquet")
        return (rows["truth"] == rows["predicted"]).mean()

    guess = read_frame(study.out / "samples/speeches/original/1.parquet").query("part == 'validation'")
    guess = guess["label"].value_counts(normalize=True).max()
    assert accuracy("utility", "original") > guess + 0.15
    kept = (accuracy("utility", "diffractor-1") - guess) / (accuracy("utility", "original") - guess)
    gamma = scores.query("split == 1 and mechanism == 'diffractor' and metric == 'gamma_adaptive'")["value"]
    assert gamma.item() == pytest.approx(
        kept - accuracy("adaptive", "diffractor-1") / accuracy("static", "original")
    )


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_changes_the_text_and_nothing_else(study, variant):
    original, private = (
        read_frame(study.out / f"samples/speeches/{v}/0.5.parquet") for v in ("original", variant)
    )
    assert list(private) == ["id", "text", "label", "attribute", "text_pair", "part"]
    assert private.drop(columns="text").equals(original.drop(columns="text"))
    assert (private["text"] != original["text"]).all()
    record = read_record(study.out / f"private/speeches/{variant}.parquet")
    assert (record["format_version"], record["settings"]["seed"]) == (2, 42)


def test_tables_figures_and_findings_are_written(study):
    guarantees = pd.read_csv(study.out / "tables/guarantees.csv")
    assert list(guarantees.columns[:5]) == ["variant", "nominal_epsilon", "epsilon", "delta", "unit"]
    assert guarantees["variant"].tolist() == VARIANTS
    assert guarantees["epsilon_per_document"].tolist() == [float("inf"), 64, 500]
    assert "log_size" in pd.read_csv(study.out / "tables/regression.csv")["term"].tolist()
    assert r"\shortstack[r]{dp\_bart\\500" in (study.out / "tables/speeches.tex").read_text()
    assert (study.out / "figures/gamma.png").read_bytes().startswith(b"\x89PNG")
    for text in (study.output, (study.out / "report.html").read_text()):
        assert "the rewrites are unreadable" in text


def test_the_strongest_attacker_is_the_best_of_all_classifiers(study):
    measures = pd.read_csv(study.out / "tables/measures.csv")
    for _, rows in measures.groupby(["variant", "split"]):
        attackers = rows[rows["metric"].isin(["static", "adaptive"])]
        assert set(attackers["classifier"]) == {"linear", "transformer"}
        best = attackers[["value", "chance"]].max(axis=None)
        assert rows.loc[rows["metric"] == "strongest", "value"].item() == best


def test_neighbour_measures_agree_with_sorting_and_with_drawing_pools(study):
    ids = read_frame(study.out / "samples/speeches/original/1.parquet")["id"]
    originals, rewrites = (
        read_embeddings(study.out / f"embeddings/speeches/{name}.parquet", ids)
        for name in ("original", "diffractor-1")
    )
    cosines = originals @ rewrites.T
    ranks = (cosines > cosines.diagonal()[:, None]).sum(axis=1) + 1
    measures = pd.read_csv(study.out / "tables/measures.csv").query(
        "variant == 'diffractor-1' and split == 1"
    )
    values = measures.set_index("metric")["value"]
    assert [values["reid_1"], values["reid_10"]] == pytest.approx(
        [100 * (ranks <= k).mean() for k in (1, 10)], abs=0.6
    )
    others = (np.arange(200)[:, None] + np.random.default_rng(0).integers(1, 200, (200, 999))) % 200
    drawn = (np.take_along_axis(cosines, others, axis=1) > cosines.diagonal()[:, None]).sum(axis=1) + 1
    assert values["nn_fixed_pool"] == pytest.approx(drawn.mean(), abs=2.5)
    assert 5 < values["reid_1"] < values["reid_10"] < 100


def test_every_stage_says_how_many_texts_it_cut(study):
    cut = pd.read_csv(study.out / "tables/truncation.csv").set_index(["stage", "variant"])["texts_cut"]
    assert len(cut) == 3 + 3 * 4
    assert cut.notna().all()
    assert cut["rewriting", "dp_bart-500"] > 50 > cut["rewriting", "dp_prompt-8"] == 0


def test_no_corpus_text_reaches_logs_or_the_report(study):
    logs = list((study.out / "logs").rglob("*.log"))
    assert len(logs) > 50
    shown = study.output + "".join(path.read_text() for path in [*logs, study.out / "report.html"])
    assert not any(text[:30] in shown for text in study.texts)


def test_a_second_run_does_nothing(study):
    assert "Nothing to be done" in snakemake(study.folder, config=study.config).stdout
    assert planned(study.folder, "--cores=1", config=study.config | {"device": "cpu"}) == {}


CUTS = {"list_truncation": 1}


def one_variant(count=1):
    """The jobs behind that many variants, at two sizes and with two classifiers."""
    once = {"privatize_dataset": 1, "embed_texts": 1, "measure_fidelity": 1, "inspect_file": 1}
    per_size = {"subsample_variant": 2, "rank_neighbors": 2, "train_model": 8, "apply_attacker": 4}
    return {rule: count * jobs for rule, jobs in (once | per_size).items()} | {"tabulate_fidelity": 1} | CUTS


ACCOUNTING = {"list_guarantees": 1, "list_exposure": 1}
TRANSFORMERS = {"train_model": 2 * (4 + 3), "train_attacker": 2, "apply_attacker": 2 * 3}
INSPECTIONS = {"inspect_file": 3}
ONE_SIZE = {
    "split_dataset": 1,
    "subsample_variant": 4,
    "rank_neighbors": 3,
    "train_model": 14,
    "train_attacker": 2,
    "apply_attacker": 6,
}


@pytest.mark.parametrize(
    ("key", "value", "jobs"),
    [
        ("mechanisms.diffractor.budgets", [0.5, 1], one_variant() | ACCOUNTING | {"audit_variant": 1}),
        ("mechanisms.diffractor.budgets", [2], one_variant() | ACCOUNTING | {"audit_variant": 1}),
        ("mechanisms.dp_prompt.model", "other/model", one_variant() | ACCOUNTING),
        ("noise_seed", 1, one_variant(3)),
        ("seeds", [0, 1], TRANSFORMERS),
        ("classifiers.transformer.model", "other/model", TRANSFORMERS | CUTS | INSPECTIONS),
        ("sizes", [0.5, 0.75, 1], ONE_SIZE | CUTS),
        ("sizes", [1], CUTS),
        ("majority_guess", "none", {}),
        ("neighbors.cap", 50, {"rank_neighbors": 6}),
    ],
)
def test_a_changed_setting_reruns_exactly_its_dependants(study, key, value, jobs, monkeypatch):
    config = copy.deepcopy(study.config)
    *path, last = key.split(".")
    functools.reduce(dict.__getitem__, path, config)[last] = value
    assert planned(study.folder, config=config) == jobs | dict.fromkeys(ANALYSIS, 1)
    monkeypatch.chdir(study.folder)
    graph = open_study_files([Path("study.yaml")])
    pending = Counter(job.rule for job in graph.pending_jobs(graph.all_jobs()))
    assert pending == jobs | dict.fromkeys(ANALYSIS, 1)  # so `status` and the workflow agree


@pytest.fixture
def elsewhere(study, tmp_path):
    """The finished study and the checkout, both moved."""
    shutil.copytree(study.folder, tmp_path / "study")
    copy_checkout(tmp_path / "checkout")
    return SimpleNamespace(
        study=tmp_path / "study",
        checkout=tmp_path / "checkout",
        planned=lambda: planned(tmp_path / "study", config=study.config, root=tmp_path / "checkout"),
    )


def test_moving_touching_and_a_commit_to_the_docs_rerun_nothing(elsewhere):
    git = ["git", "-C", elsewhere.checkout, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    (elsewhere.checkout / "docs/method.md").write_text("changed")
    for command in (["init", "-q"], ["add", "docs"], ["commit", "-qm", "Change the docs"]):
        subprocess.run([*git, *command], check=True)
    stored = sorted(elsewhere.study.glob("out/**/[!.]*"), key=lambda path: -path.stat().st_mtime)
    for step, path in enumerate(
        [*stored, elsewhere.study / "my corpus.csv", *elsewhere.checkout.rglob("*.*")]
    ):
        os.utime(path, (time.time(), time.time() - 10 + step / 1000))  # each newer than what was made from it
    assert elsewhere.planned() == {}
    shutil.rmtree(elsewhere.study / ".snakemake")
    assert elsewhere.planned() == {}


def test_a_changed_input_reruns_all_that_reads_it(elsewhere):
    with (elsewhere.study / "my corpus.csv").open("a") as file:
        file.write("Barack Obama,2010,One more.,True,we must act\n")
    jobs = elsewhere.planned()
    assert (jobs["build_dataset"], jobs["privatize_dataset"], jobs["train_model"]) == (1, 3, 28)
    assert "list_guarantees" not in jobs


def test_a_deleted_result_is_made_again_with_what_follows_it(elsewhere):
    (elsewhere.study / "out/private/speeches/diffractor-1.parquet").unlink()
    assert elsewhere.planned() == one_variant() | dict.fromkeys(ANALYSIS, 1)


def test_files_deleted_to_make_room_are_made_again_only_if_their_settings_are_unknown(study, elsewhere):
    for folder in ("samples", "embeddings", "attackers"):
        shutil.rmtree(elsewhere.study / "out" / folder)
    assert elsewhere.planned() == {}
    (
        elsewhere.study / "out/receipts/samples/speeches/dp_bart-500/1.parquet.json"
    ).unlink()  # as a failure does
    assert "train_model" in elsewhere.planned()


def test_results_behind_a_failed_job_do_not_pass_for_finished(study, elsewhere, models):
    broken = shutil.copytree(models.t5, elsewhere.study / "broken")
    (broken / "model.safetensors").write_bytes(b"")
    config = copy.deepcopy(study.config)
    config["mechanisms"]["dp_prompt"]["model"] = str(broken)
    rewrite = "out/private/speeches/dp_prompt-8.parquet"
    assert snakemake(elsewhere.study, rewrite, config=config).returncode
    assert not (elsewhere.study / rewrite).exists()
    jobs = planned(elsewhere.study, "out/tables/speeches.csv", config=config)
    assert (jobs["privatize_dataset"], jobs["train_model"], jobs["tabulate_dataset"]) == (1, 8, 1)


def test_a_new_stage_version_reruns_that_stage_and_what_follows(elsewhere):
    stages = elsewhere.checkout / "dpsize_lib/jobs/versions.py"
    stages.write_text(stages.read_text().replace('"transformer": ', '"transformer": 1 + '))
    assert elsewhere.planned() == TRANSFORMERS | CUTS | INSPECTIONS | dict.fromkeys(ANALYSIS, 1)


def test_the_manifest_says_how_the_study_was_made(study, models):
    manifest = json.loads((study.out / "manifest.json").read_text())
    assert (
        manifest["input_sha256"]["my corpus.csv"]
        == sha256((study.folder / "my corpus.csv").read_bytes()).hexdigest()
    )
    assert manifest["model_revisions"] == {name: ["local"] for name in (models.t5, models.bart, models.bert)}
    assert manifest["seeds"] == {"training": [0], "sample": 42, "noise": 42}
    assert manifest["versions"]["pandas"] == [pd.__version__]
    assert (manifest["stages"]["transformer"]["jobs"], manifest["stages"]["embed"]["jobs"]) == (22, 4)
    assert (manifest["stages"]["diffractor"]["jobs"], manifest["stages"]["audit"]["jobs"]) == (1, 1)
    assert manifest["stages"]["embed"]["seconds"] > 0
    assert len(manifest["hardware"]) == 1


def test_the_manifest_survives_a_deleted_input(study, elsewhere, monkeypatch):
    monkeypatch.chdir(elsewhere.study)
    (elsewhere.study / "my corpus.csv").unlink()
    assert manifest(Study(parse(Config, study.config)), {})["input_sha256"]["my corpus.csv"] is None


def test_no_work_files_are_left(study):
    assert not (study.out / ".orders").exists()
    assert not list(study.out.rglob(".*.work")) + list(study.out.rglob(".partial*"))


def test_one_table_needs_only_its_own_jobs(tmp_path):
    jobs = planned(tmp_path, "results/demo/tables/sotu.csv")
    assert (jobs["build_dataset"], jobs["privatize_dataset"]) == (1, 3)
    assert "regress_gamma" not in jobs
    assert planned(tmp_path, "results/demo/tables/guarantees.csv") == {"list_guarantees": 1}


def test_a_verdict_waits_for_no_figure_and_only_for_datasets_that_share_a_mechanism(tmp_path):
    jobs = planned(tmp_path, "results/demo/verdicts/sotu_answers.txt")
    assert not {"privatize_dataset", "draw_conclusions", "plot_gamma"} & set(jobs)
    shared = planned(tmp_path, "results/long_demo/verdicts/sotu_answers.txt", base=["long_demo.yaml"])
    assert shared["score_dataset"] == 2


def test_the_transformer_study_trains_three_seeds(tmp_path):
    assert planned(tmp_path, base=["transformer.yaml"])["train_attacker"] == 2 * 3


def test_the_demo_does_not_leak_into_another_study(tmp_path):
    config = {"datasets": {"d": {"bundled": "sotu", "label": "year", "mechanisms": ["dp_prompt"]}}}
    run = snakemake(tmp_path, "--dry-run", config=config)
    assert "dp_prompt-" in run.stdout
    assert not any(
        word in run.stdout for word in ("dp_prompt-22", "sotu_small", "results/demo", "train_attacker")
    )


@pytest.mark.parametrize(
    ("dataset", "rest", "words"),
    [
        ({"path": "d.csv"}, {"sedes": [1]}, ["'sedes'", "'seeds'"]),
        ({"path": "gone.csv"}, {}, ["gone.csv", "datasets.d.path"]),
        ({"path": "d.csv", "attribute": "author"}, {}, ["no column 'author'"]),
        ({"path": "d.csv"}, {"sizes": [5000]}, ["5000 rows"]),
        ({"path": "d.csv"}, {"neighbors": {"encoder": {"model": "./gone"}}}, ["./gone"]),
    ],
)
def test_mistakes_stop_the_run_before_any_job(tmp_path, dataset, rest, words):
    (tmp_path / "d.csv").write_text("text,label\n" + "a,0\nb,1\n" * 50)
    assert_plain_error(snakemake(tmp_path, config={"datasets": {"d": dataset}, **rest}), *words)
    assert not (tmp_path / "results").exists()


def test_a_missing_file_stops_only_the_targets_that_need_it(tmp_path):
    config = {"datasets": {"d": {"path": "gone.csv"}}}
    assert planned(tmp_path, "results/study/tables/guarantees.csv", config=config) == {"list_guarantees": 1}


def test_an_error_inside_a_job_ends_the_output(tmp_path):
    (tmp_path / "d.csv").write_text("text,label\n" + "a,0\n" * 100)
    run = snakemake(
        tmp_path, "results/study/datasets/d.parquet", config={"datasets": {"d": {"path": "d.csv"}}}
    )
    assert_plain_error(run, "needs two classes")
    assert "needs two classes" in run.stdout.split("Exiting because")[-1]


def test_a_subset_of_more_authors_than_there_are_stops_the_plan(tmp_path):
    sotu = {"bundled": "sotu", "label": "year", "attribute": "president"}
    config = {"datasets": {"d": sotu, "e": {"subset_of": "d", "top_attributes": 11}}}
    assert_plain_error(snakemake(tmp_path, "--dry-run", config=config), "top_attributes is 11", "has 10")


def test_an_input_replaced_by_an_older_file_is_read_again(tmp_path):
    target, config = "results/study/datasets/d.parquet", {"datasets": {"d": {"path": "d.csv"}}}
    (tmp_path / "older.csv").write_text("text,label\nc,0\nd,1\n")
    (tmp_path / "d.csv").write_text("text,label\na,0\nb,1\n")
    assert snakemake(tmp_path, target, config=config).returncode == 0
    (tmp_path / "older.csv").replace(tmp_path / "d.csv")
    assert planned(tmp_path, target, config=config) == {"build_dataset": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "does not exist"), ("a:\n  b: 1\n  b: 2\n", "'b' at line 3"), ("a: [1\n", "not valid YAML")],
)
def test_a_faulty_configuration_file_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "c.yaml").write_text(content)
    assert_plain_error(snakemake(tmp_path, "--configfile", "c.yaml"), "c.yaml", message)
