"""A study of controls and of a void guarantee, with its preview and its audit."""

import math

import pandas as pd
import pytest
from checks import snakemake, two_presidents

from dpsize_lib.stages.preview import NOISE_WARNING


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
                "long_texts": "cut",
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
