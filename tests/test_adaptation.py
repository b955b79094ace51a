import shutil
from base64 import urlsafe_b64encode
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from checks import assert_plain_error, planned, snakemake

from dpsize_lib.adaptation.public_text import fingerprints, read_public_text, require_separate
from dpsize_lib.adaptation.training import Adaptation
from dpsize_lib.cli import main
from dpsize_lib.config.mechanisms import BUNDLED_PUBLIC_TEXT, AdaptationSettings, DPBartSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.pieces import Pieces

WORDS = ["we", "must", "act", "people", "peace", "world"]
TEXTS = [f"{one} {other}" for one in WORDS for other in WORDS]


def adaptation(models, steps):
    recipe = AdaptationSettings(steps=steps, learning_rate=0.01, budgets=[2000], batch_size=32)
    return Adaptation(DPBartSettings(model=models.bart, max_length=4), recipe, "cpu")


def test_adapting_turns_noise_into_the_text(models, tmp_path):
    def copied(model):
        mechanism = create_mechanism(DPBartSettings(model=model, max_length=4), 2000)
        return np.mean(np.array(mechanism.rewrite(TEXTS, np.random.default_rng(0))) == TEXTS)

    training = adaptation(models, 400)
    training.write(tmp_path / "model", TEXTS, training.train(TEXTS, Pieces(tmp_path)), {})
    assert copied(models.bart) < 0.1
    assert copied(str(tmp_path / "model")) > 0.7


def test_a_resumed_adaptation_ends_with_the_same_weights(models, tmp_path, monkeypatch):
    unbroken, broken, resumed = (adaptation(models, 8) for _ in range(3))
    losses = unbroken.train(TEXTS, Pieces(tmp_path))
    monkeypatch.setenv("DPSIZE_CHECKPOINT_SECONDS", "0")
    step = broken.step
    broken.step = lambda texts, number: step(texts, number) if number < 5 else 1 / 0
    with pytest.raises(ZeroDivisionError):
        broken.train(TEXTS, Pieces(tmp_path))
    assert len(list(tmp_path.iterdir())) == 1

    taken, go_on = [], resumed.step
    resumed.step = lambda texts, number: taken.append(number) or go_on(texts, number)
    assert resumed.train(TEXTS, Pieces(tmp_path)) == losses
    assert taken == [5, 6, 7]
    assert all(map(torch.equal, unbroken.model.parameters(), resumed.model.parameters()))


def test_the_bundled_public_text_shares_nothing_with_the_bundled_corpus(sotu):
    public = read_public_text(AdaptationSettings())
    assert not set(public) & set(sotu["text"])
    require_separate(fingerprints(public), sotu["text"].tolist(), "sotu")
    with pytest.raises(DpsizeError, match="20 texts of mine"):
        require_separate(fingerprints(public), [*sotu["text"], *(t.upper() for t in public[:20])], "mine")


def config(models, **adapt):
    sotu = {"bundled": "sotu", "label": "year", "mechanisms": ["dp_bart"]}
    return {
        "datasets": {
            "d": sotu,
            "e": {"subset_of": "d", "rows": 40, "mechanisms": ["dp_bart", "dp_bart_no_noise"]},
        },
        "mechanisms": {"dp_bart": {"model": models.bart, "adapt": {"steps": 2, **adapt}}},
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
    with pytest.raises(SystemExit, match="also in the text that DP-BART is adapted on"):
        main(["rewrite", str(BUNDLED_PUBLIC_TEXT), str(tmp_path / "out.csv"), *options])


def test_the_corpus_under_study_is_refused_before_any_training(tmp_path, models, sotu):
    sotu.head(100).to_csv(tmp_path / "public.csv")
    run = snakemake(tmp_path, config=config(models, path="public.csv"))
    assert_plain_error(run, "100 texts of dataset 'd'", "adapt.path")
    assert not (tmp_path / "data").exists()
