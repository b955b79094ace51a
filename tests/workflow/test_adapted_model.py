"""The adapted model in a study: made once, shared, and kept apart from the corpus."""

import shutil
from base64 import urlsafe_b64encode
from functools import partial

import pandas as pd
import pytest
from checks import assert_plain_error, planned, snakemake

from dpsize_lib.cli import main
from dpsize_lib.config.datasets import BUNDLED_PUBLIC_TEXT


def config(models, **adapt):
    sotu = {"bundled": "sotu", "label": "year", "mechanisms": ["dp_bart"]}
    return {
        "datasets": {
            "d": sotu,
            "e": {"subset_of": "d", "rows": 40, "mechanisms": ["dp_bart", "dp_bart_no_noise"]},
        },
        "mechanisms": {
            "dp_bart": {"model": models.bart, "long_texts": "cut", "adapt": {"steps": 2, **adapt}}
        },
    }


REWRITE = "results/study/private/e/dp_bart-500.parquet"


@pytest.fixture(scope="module")
def adapted(tmp_path_factory, models):
    """The folder of a study that has its adapted model and one rewrite."""
    folder = tmp_path_factory.mktemp("adapted")
    run = snakemake(folder, REWRITE, config=config(models))
    assert run.returncode == 0, run.stdout
    return folder


def test_a_run_that_died_as_the_model_was_finished_is_planned_to_its_end(adapted, tmp_path, models):
    shutil.copytree(adapted, tmp_path, dirs_exist_ok=True)
    [model] = (tmp_path / "data/models").iterdir()
    note = urlsafe_b64encode(f"data/models/{model.name}".encode()).decode()
    (tmp_path / ".snakemake/incomplete" / note).write_text('{"external_jobid": null}')
    jobs = planned(tmp_path, config=config(models))
    assert jobs.get("write_report") == 1
    assert "adapt_bart" not in jobs


def test_a_model_that_is_forced_is_made_again_with_its_rewrites(adapted, models):
    [model] = (adapted / "data/models").iterdir()
    for flags in (["--forcerun", "adapt_bart"], ["--forcerun", f"data/models/{model.name}"]):
        jobs = planned(adapted, REWRITE, *flags, config=config(models))
        assert jobs == {"adapt_bart": 1, "privatize_dataset": 1}


def test_a_finished_model_is_refused_for_a_corpus_that_it_was_trained_on(adapted, tmp_path, models):
    shutil.copytree(adapted, tmp_path, dirs_exist_ok=True)
    pd.read_csv(BUNDLED_PUBLIC_TEXT).head(200).assign(label=[0, 1] * 100).to_csv(tmp_path / "mine.csv")
    mine = config(models) | {"datasets": {"mine": {"path": "mine.csv", "mechanisms": ["dp_bart"]}}}
    assert_plain_error(snakemake(tmp_path, "--dry-run", config=mine), "texts of dataset 'mine'")


def test_one_model_serves_all_corpora_budgets_and_studies(adapted, tmp_path, models):
    assert planned(tmp_path, config=config(models))["adapt_bart"] == 1
    assert planned(tmp_path, "results/study/tables/guarantees.csv", config=config(models)) == {
        "list_guarantees": 1
    }
    shutil.copytree(adapted, tmp_path, dirs_exist_ok=True)

    other = config(models) | {"results": "other"}
    other["mechanisms"]["dp_bart"]["budgets"] = [700]
    assert "adapt_bart" not in planned(tmp_path, config=other)

    [folder] = (tmp_path / "data/models").iterdir()
    for path in folder.iterdir():
        path.touch()
    rewrite = partial(planned, tmp_path, REWRITE)
    assert rewrite(config=config(models)) == {}
    assert rewrite(config=config(models, seed=1)) == {"adapt_bart": 1, "privatize_dataset": 1}
    assert rewrite(config=config(models) | {"noise_seed": 1}) == {"privatize_dataset": 1}

    options = ["--mechanism=dp_bart", "--epsilon=500", f"--set=model={folder}"]
    with pytest.raises(SystemExit, match="also in the public text"):
        main(["rewrite", str(BUNDLED_PUBLIC_TEXT), str(tmp_path / "out.csv"), *options])


def test_the_corpus_under_study_is_refused_before_any_training(tmp_path, models, sotu):
    sotu.head(100).to_csv(tmp_path / "public.csv")
    run = snakemake(tmp_path, config=config(models, path="public.csv"))
    assert_plain_error(run, "100 texts of dataset 'd'", "adapt.path")
    assert not (tmp_path / "data").exists()
