"""Controls, fidelity, what a guarantee comes to on a corpus, and the preview."""

import math

import numpy as np
import pandas as pd
import pytest
from checks import snakemake, two_presidents

from dpsize_lib.config.mechanisms import ControlSettings, DiffractorSettings, DPBartSettings, DPPromptSettings
from dpsize_lib.fidelity import measure_exposure
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.metrics.fidelity import closer_than_random, cosines, surviving_shares
from dpsize_lib.preview import NOISE_WARNING

FRAME = pd.DataFrame({"text": ["The Zxqvbn dog, 42", "a cat", "dog", "cat"], "attribute": list("aaab")})


def test_surviving_shares_by_hand():
    shares = surviving_shares(
        ["the cat paid 3.50 the Ann", "the cat saw 7 Bob"], ["The 3.50 bob", "cat saw 3.50"]
    )
    assert shares == {"words_kept": 4 / 11, "rare_words_kept": 1 / 4, "numbers_kept": 1 / 2}
    assert math.isnan(surviving_shares(["a"], ["a"])["numbers_kept"])


def test_cosines_equal_the_full_matrix():
    originals, rewrites = np.random.default_rng(0).normal(size=(2, 9, 4))
    matrix = rewrites @ originals.T
    own, others = cosines(originals, rewrites)
    assert own == pytest.approx(matrix.diagonal())
    assert others == pytest.approx(matrix[~np.eye(9, dtype=bool)].reshape(9, 8).mean(axis=1))


def test_unrelated_rewrites_seldom_pass_for_close():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(300, 2, 16, 32))
    assert sum(closer_than_random(*cosines(*pair)) for pair in draws) <= 8
    assert all(closer_than_random(*cosines(one, one + other)) for one, other in draws)


def test_an_author_pays_for_each_text(models):
    bart = measure_exposure(FRAME, create_mechanism(DPBartSettings(model=models.bart), 500))
    assert [bart[f"{name}_per_author"] for name in ("texts", "epsilon", "delta")] == pytest.approx(
        [3, 1500, 3e-5]
    )
    prompt = measure_exposure(FRAME, create_mechanism(DPPromptSettings(max_new_tokens=10), 2))
    assert (prompt["epsilon_per_author"], prompt["passed_through"]) == (60, 0)
    assert math.isnan(
        measure_exposure(FRAME[["text"]], create_mechanism(DPPromptSettings(), 2))["delta_per_author"]
    )


@pytest.mark.parametrize(
    ("settings", "copied"), [({}, 1), ({"unknown_words": "keep", "stop_words": "keep"}, 5)]
)
def test_tokens_that_pass_through_are_counted(settings, copied):
    assert (
        measure_exposure(FRAME, create_mechanism(DiffractorSettings(**settings), 1))["passed_through"]
        == copied / 9
    )


def test_shuffling_moves_every_text_to_another_row():
    texts = list(map(str, range(50)))
    moved = create_mechanism(ControlSettings(type="shuffle"), None).rewrite(texts, np.random.default_rng(0))
    assert sorted(moved) == sorted(texts)
    assert all(map(str.__ne__, moved, texts))


def test_without_noise_a_mechanism_is_deterministic_and_claims_nothing(models):
    for settings in (
        DiffractorSettings(noise=False),
        DPPromptSettings(model=models.t5, noise=False, max_new_tokens=9),
        DPBartSettings(model=models.bart, noise=False),
    ):
        mechanism = create_mechanism(settings, None)
        first, second = (
            mechanism.rewrite(["we must act"] * 4, np.random.default_rng(seed)) for seed in (0, 1)
        )
        assert len({*first, *second}) == 1
        assert (mechanism.guarantee().notion, mechanism.guarantee().epsilon) == ("none", math.inf)


@pytest.fixture(scope="module")
def study(tmp_path_factory, sotu, models):
    folder = tmp_path_factory.mktemp("controls")
    rows = two_presidents(sotu, 200)
    rows["text"] = "<b>" + rows["text"]
    rows.to_csv(folder / "d.csv")
    mechanisms = ["diffractor", "capped", "redact", "shuffle", "diffractor_no_noise"]
    config = {
        "results": "out",
        # A dataset may have the name of one of the study's tables.
        "datasets": {
            "exposure": {"path": "d.csv", "label": "era", "attribute": "president", "mechanisms": mechanisms}
        },
        "mechanisms": {
            "diffractor": {"budgets": [3]},
            "capped": {
                "type": "dp_prompt",
                "model": models.t5,
                "budgets": [1],
                "cap_from_input": True,
                "max_new_tokens": 4,
            },
        },
        "neighbors": {"encoder": {"model": models.bert}, "queries": 50},
        "validation": {"share": 0.3},
        "audit": {"trials": 200},
        "preview_texts": 32,
        "sizes": [1],
    }
    run = snakemake(folder, "all", "preview", "audit", config=config)
    assert run.returncode == 0, run.stdout
    return folder / "out", run.stdout, rows["text"]


@pytest.mark.slow
def test_controls_are_scored_and_stay_out_of_the_statistics(study):
    scores = pd.read_csv(study[0] / "tables/scores.csv").set_index(["variant", "metric"])
    assert scores.loc[("redact", "utility"), "value"] <= scores.loc[("redact", "utility"), "chance"]
    assert (
        scores.loc[("diffractor_no_noise", "utility"), "value"]
        > scores.loc[("shuffle", "utility"), "value"] + 10
    )
    assert scores.loc[("shuffle", "nn"), "flags"] == "control;no_guarantee"
    assert scores.loc[("shuffle", "nn"), "low"] < 100.5 == scores.loc[("shuffle", "nn"), "chance"]
    assert scores.loc[("shuffle", "nn"), "high"] > 100.5
    assert set(pd.read_csv(study[0] / "figures/gamma.csv")["mechanism"]) <= {"diffractor", "capped"}
    assert pd.read_csv(study[0] / "tables/statistics.csv", index_col=0).loc["observations", "value"] in (
        "1",
        "2",
    )


@pytest.mark.slow
def test_fidelity_orders_the_variants(study):
    kept = pd.read_csv(study[0] / "tables/fidelity.csv", index_col="variant")["words_kept"]
    assert kept["redact"] == 0 < kept["shuffle"] < 0.3 < kept["diffractor-3"] < kept["diffractor_no_noise"]


@pytest.mark.slow
def test_a_void_guarantee_is_marked_wherever_its_results_appear(study):
    tables = study[0] / "tables"
    assert pd.read_csv(tables / "guarantees.csv", index_col="variant").loc["capped-1", "epsilon"] == math.inf
    assert "capped-1 (n,x)" in (tables / "exposure.md").read_text()
    assert all("capped-1 (x)" in (tables / name).read_text() for name in ("fidelity.md", "exposure-study.md"))
    assert "capped-1: this variant has no privacy guarantee" in (study[0] / "findings.txt").read_text()
    assert "capped-1: no claim." in study[1]
    assert "diffractor-3: not refuted." in study[1]


@pytest.mark.slow
def test_the_preview_warns_of_noise_and_keeps_text_out_of_the_logs(study):
    out, terminal, texts = study
    warned = [line for line in terminal.splitlines() if NOISE_WARNING in line]
    assert [line.split(", ")[1].split(".")[0] for line in warned] == ["capped-1", "redact", "shuffle"]
    page = (out / "preview.html").read_text()
    assert page.count("<td class=left>&lt;b&gt;") >= 5 * 32
    assert "Metric DP: epsilon 3" in page
    logs = terminal + "".join(path.read_text() for path in (out / "logs").rglob("*.log"))
    assert not any(text[3:30] in logs for text in texts)
