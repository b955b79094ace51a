"""A synthetic study through the whole workflow: what it concludes, recommends and shows in a browser."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import planted
import pytest
from browser import needs_browser, opened
from checks import snakemake

from dpsize_lib.cli import main
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.opening import open_study_files
from dpsize_lib.runtime.job import leaving_receipt

pytestmark = pytest.mark.slow
DATASET = {"path": "d.csv", "attribute": "author", "neighbors": False}
CONFIG = {
    "results": "out",
    "datasets": {
        "with_effect": DATASET | {"mechanisms": ["growing"]},
        "without": DATASET | {"mechanisms": ["flat", "redact"]},
    },
    "mechanisms": {
        "growing": {"type": "planted:Mark", "budgets": [1], "options": {"kind": "growing"}},
        "flat": {"type": "planted:Mark"},
    },
    "classifiers": {"oracle": {"type": "planted:Oracle", "deterministic": True}},
    "classifier": "oracle",
    "attacks": [],
    "validation": {"share": 0.5},
    "sizes": [0.1, 0.25, 0.5, 1],
    "report": {"examples": 2, "audit": "none"},
    "noise_seed": 918273645,
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    planted.corpus().to_csv(folder / "d.csv")
    shutil.copy(planted.__file__, folder)
    run = snakemake(folder, config=CONFIG)
    assert run.returncode == 0, run.stdout
    return folder


@pytest.fixture
def dpsize(study, monkeypatch, capsys):
    def run(*arguments, folder=study):
        monkeypatch.chdir(folder)
        main([*arguments, "--configfile", "study.yaml"])
        return capsys.readouterr().out

    return run


def test_the_planted_effect_is_found_and_no_other(study):
    effects = pd.read_csv(study / "out/tables/size_effects.csv").set_index(["outcome", "dataset", "variant"])
    found, none = (effects.loc["gamma_strongest", name, "(rewrites)"] for name in CONFIG["datasets"])
    assert 0 < found["low"] < 0.08 / (0.9 - 0.5) < found["high"]
    assert none["low"] < 0 < none["high"] < found["low"]
    assert "redact" not in effects.index.get_level_values("variant")
    findings = (study / "out/findings.txt").read_text()
    assert "with_effect: Gamma against the strongest attacker rises with size" in findings
    assert "Gamma rises because rewrites keep a larger share of the utility." in findings
    assert "without: Gamma against the strongest attacker shows no clear effect" in findings


def test_the_measures_match_the_planted_accuracies(study):
    measures = pd.read_csv(study / "out/tables/measures.csv").query("variant == 'flat' and split == 1")
    values = measures.set_index("metric")["value"]
    for metric, truth in {"utility": 80, "utility_on_original": 90, "strongest": 40}.items():
        assert values[metric] == pytest.approx(truth, abs=2.5)
    assert values["pooled"] > values["strongest"] + 5
    assert values["gamma_strongest"] == pytest.approx(0.3 / 0.4 - 0.4 / 0.8, abs=0.08)
    scores = pd.read_csv(study / "out/tables/scores.csv")
    assert ((scores["low"] < scores["value"]) & (scores["value"] < scores["high"])).all()
    fits = scores.dropna(subset="macro_f1")
    assert set(fits["metric"]) == {"utility", "static", "adaptive"}
    assert ((fits["macro_f1_low"] < fits["macro_f1"]) & (fits["macro_f1"] < fits["macro_f1_high"])).all()
    groups = pd.read_csv(study / "out/tables/groups.csv").query("variant == 'flat' and split == 1")
    assert groups["group"].tolist() == planted.AUTHORS
    assert (groups["value"] * groups["units"]).sum() / 3000 == pytest.approx(values["utility"])


def test_recommend_holds_the_planted_accuracies_against_the_limits(dpsize):
    def answers(*limits):
        entries = json.loads(dpsize("recommend", "--json", "--dataset=without", *limits))["rejected"]
        return {one["title"]: one["answer"] for one in entries[0]["criteria"]}

    met, missed = answers("--min-utility=85"), answers("--min-utility=95", "--max-attack=99")
    assert (met["Use"], missed["Use"]) == ("Yes", "No")
    assert (
        missed["Attribute"] == "No"
    )  # the study's classifier errs on purpose, and the texts name their authors
    with pytest.raises(SystemExit, match="takes a percentage"):
        dpsize("recommend", "--min-utility=0.8", "--max-attack=0.3")


def test_compare_recovers_the_planted_difference(dpsize, tmp_path):
    dpsize("compare", "flat", "original", "--dataset=without", f"--out={tmp_path / 'c'}")
    found = pd.read_csv(tmp_path / "c.csv", index_col="metric")
    for metric, truth in {"utility": -10, "strongest": -40}.items():
        assert truth - 5 < found.loc[metric, "low"] < truth < found.loc[metric, "high"] < truth + 5


def test_a_class_that_draws_no_fresh_noise_is_not_released(study, dpsize, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    with pytest.raises(SystemExit, match="noise is not fresh"):
        dpsize(
            "release", "r.csv", "--dataset=without", "--variant=flat", "--despite-verdict", folder=tmp_path
        )
    assert not list(tmp_path.glob("r.*"))


def test_status_and_a_report_on_a_partial_study(study, dpsize, tmp_path):
    assert "The study is finished" in dpsize("status")
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    changed = json.loads(json.dumps(CONFIG)) | {"report": {"audit": "none"}}
    changed["mechanisms"]["flat"]["budgets"] = [2]  # no rewrite yet
    changed["mechanisms"]["growing"]["options"]["kind"] = "flat"  # files that are there, but stale
    (tmp_path / "study.yaml").write_text(json.dumps(changed))
    assert "|Rewrites|1|3|" in dpsize("status", folder=tmp_path).replace(" ", "")
    assert "with_effect" not in dpsize("report", folder=tmp_path)
    page = (tmp_path / "out/partial_report.html").read_text()
    assert "This study is not finished" in page
    assert "window.injected" not in page
    assert "&lt;b&gt;w" not in page


def test_a_refuted_variant_stays_out_when_only_the_audits_settings_change(study, dpsize, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    assert "refuted" not in dpsize("recommend", folder=tmp_path)
    assert snakemake(tmp_path, "out/audits/flat.parquet", config=CONFIG).returncode == 0
    (tmp_path / "study.yaml").write_text(json.dumps(CONFIG | {"audit": {"trials": 40}}))
    assert "Guarantee: fails. The audit or an attack refuted" in dpsize("recommend", folder=tmp_path)
    with pytest.raises(SystemExit, match=r"--despite-verdict does not change that.* refuted"):
        dpsize(
            "release", "r.csv", "--dataset=without", "--variant=flat", "--despite-verdict", folder=tmp_path
        )


def test_an_attacker_at_chance_makes_privacy_not_measurable_and_never_good(
    study, dpsize, tmp_path, monkeypatch
):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    graph = open_study_files([Path("study.yaml")])
    for path in Path().glob("out/predictions/without/oracle/[as]*/*/*/0.parquet"):
        rows = read_frame(path)
        with leaving_receipt(graph.maker_of(str(path))):
            write_frame(rows.assign(predicted=rows["predicted"].to_numpy()[::-1]), path, read_record(path))
    answer = dpsize("recommend", "--min-utility=70", "--max-attack=50", folder=tmp_path).split(
        "Dataset without"
    )[1]
    assert "Attribute: not known." in answer
    findings = dpsize("report", folder=tmp_path)
    assert "without: Gamma" not in findings
    assert "Privacy is not measurable" in findings


def test_snakemakes_own_report_holds_ours(study):
    run = snakemake(study, "--report", "all.zip", config=CONFIG)
    assert run.returncode == 0, run.stdout
    shutil.unpack_archive(study / "all.zip", study / "all")
    assert {"report.html", "frontier.svg"} <= {path.name for path in study.glob("all/*/data/raw/*/*")}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_names_stay_text_in_latex_and_markdown(study, tmp_path):
    assert r"\<b>w\</b>\_\$" in (study / "out/tables/groups.md").read_text()
    tables = "".join(path.read_text() for path in study.glob("out/tables/*.tex")).replace("table*}", "table}")
    tables = tables.replace(r"\end{table}", r"\end{table}\clearpage")
    labels = re.findall(r"\\label{(.*)}", tables)
    assert len(set(labels)) == len(labels) == len(list(study.glob("out/tables/*.tex")))
    assert "\\midrule\n\\bottomrule" not in tables
    assert not re.search(r"csv|CSV|Add scrub|rows\\_per\\_author", tables)
    score = pd.read_csv(study / "out/tables/scores.csv").query("metric == 'utility'").iloc[0]
    assert f"{score['low']:.1f} to {score['high']:.1f}" in (study / "out/tables/with_effect.tex").read_text()
    head = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    (tmp_path / "t.tex").write_text(rf"{head}{tables}\end{{document}}")
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout


@needs_browser
def test_the_page_works_offline_in_a_browser(study):
    report = study / "out/report.html"
    assert str(CONFIG["noise_seed"]) not in report.read_text()
    assert all(Path(study, "out/figures", f"frontier.{kind}").stat().st_size for kind in ("pdf", "svg"))
    with opened(report) as page:
        assert page.locator(".fold[open]").count() == 0
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        page.wait_for_selector("#frontier .scatterlayer")

        def legends():
            shown = page.locator("figure:visible:not(#mechanisms *) .legendtext")
            return set(shown.all_text_contents()) - {"chance", "a smaller size"}

        def cells():
            return " ".join(page.locator("#tables table:visible").all_inner_texts())

        assert page.locator("figure:visible .scatterlayer").count() == 10
        assert page.locator("#gamma .textpoint").first.text_content().strip() == "1"
        assert "True epsilon per document" in page.text_content("#mechanisms figure")
        assert legends() == {"original", "growing-1 (claimed)", "flat (claimed)", "redact (control)"}
        assert planted.MARKUP in page.inner_text("#examples")
        assert planted.AUTHORS[0] in cells()
        assert page.evaluate("window.injected") is None

        page.locator("#gamma .point").first.hover(force=True)
        page.wait_for_selector("#gamma .hovertext")
        assert "300 rows" in page.text_content("#gamma .hovertext")

        page.select_option("#corpus", "without")
        assert legends() == {"original", "flat (claimed)", "redact (control)"}
        assert "with_effect" not in page.inner_text("#findings") + cells()
        assert "redact" in cells()
        page.select_option("#mechanism", "flat")
        assert legends() == {"original", "flat (claimed)"}
        assert "redact" not in cells()
        page.select_option("#corpus", "")
        page.select_option("#mechanism", "")
        assert page.locator("figure:visible").count() == 10

        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
