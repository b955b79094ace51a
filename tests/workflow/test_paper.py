"""The paper's configurations, and the check of its published numbers."""

import shutil
import subprocess
from types import SimpleNamespace

import pandas as pd
import pytest
import raw_files
import yaml
from checks import ROOT, assert_plain_error, planned, snakemake

from dpsize_lib.config import parse
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.study.config import Config

PAPER = {"base": ["paper.yaml"]}


def test_a_dry_run_plans_the_whole_experiment_with_no_data(tmp_path):
    jobs = planned(tmp_path, **PAPER)
    assert jobs["subsample_variant"] == 225 + 6 * 5  # the private samples, and the originals
    assert jobs["adapt_bart"] == 1
    assert jobs["train_model"] + jobs["train_attacker"] == 1230
    assert (jobs["download_corpus"], jobs["tabulate_paper"], jobs["rank_neighbors"]) == (4, 5, 135)


def test_the_replication_keeps_the_papers_models_budgets_and_sizes(tmp_path):
    paper, replication = (
        parse(Config, yaml.safe_load((ROOT / "config" / name).read_text()))
        for name in ("paper.yaml", "replication.yaml")
    )
    assert replication.sizes == paper.sizes
    for name in ("diffractor", "dp_prompt", "dp_bart"):
        assert replication.mechanisms[name].budgets == paper.mechanisms[name].budgets
    for name in ("dp_prompt", "dp_bart"):
        assert replication.mechanisms[name].model == paper.mechanisms[name].model

    jobs = planned(tmp_path, base=["replication.yaml"])
    assert jobs["privatize_dataset"] == 2 * 9 + 1  # nine variants of each corpus, and DP-Prompt as stated
    assert (jobs["adapt_bart"], jobs["regress_gamma"]) == (1, 1)


def test_each_table_builds_only_what_it_needs(tmp_path):
    first = planned(tmp_path, "results/paper/tables/table1.csv", **PAPER)
    assert (first["build_dataset"], first["train_model"]) == (2, 2 * 5 * 10 * 3)
    assert not {"train_attacker", "embed_texts"} & set(first)
    third = planned(
        tmp_path, "results/paper_inferred/tables/table3.tex", base=["paper.yaml", "paper_inferred.yaml"]
    )
    assert (third["download_corpus"], third["build_dataset"], third["privatize_dataset"]) == (1, 2, 9)


def test_a_missing_yelp_file_stops_the_run_before_any_job(tmp_path, server):
    config = {"datasets": {"trustpilot": {"url": f"{server.url}/us.zip"}}}
    run = snakemake(tmp_path, "results/paper/tables/table2.csv", config=config, env=server.hub_env, **PAPER)
    assert_plain_error(run, "yelp.com/dataset", "data/yelp/")
    assert not (tmp_path / "results").exists()
    assert not list((tmp_path / ".snakemake/locks").glob("*"))


def test_the_papers_tables_need_its_datasets(tmp_path):
    assert_plain_error(snakemake(tmp_path, "results/demo/tables/table2.csv"), "trustpilot, yelp")


def test_the_texts_dp_prompt_has_the_stated_epsilons():
    settings = parse(Config, yaml.safe_load((ROOT / "config/paper.yaml").read_text())).mechanisms["dp_prompt"]
    epsilons = [create_mechanism(settings, budget).guarantee().epsilon for budget in settings.budgets]
    assert epsilons == pytest.approx([8 / 7, 4 / 3, 1.6])


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    run = snakemake(folder, "published", "--cores=1")
    assert run.returncode == 0, run.stdout
    return folder / "results/published/tables"


def test_the_printed_cells_give_the_published_statistics(published):
    figures = pd.read_csv(published / "statistics.csv", index_col="statistic")["value"]
    terms = pd.read_csv(published / "regression.csv", index_col="term")["coef"]
    assert figures["observations"] == 135
    assert figures["r_squared"] == pytest.approx(0.546, abs=0.005)
    assert figures["kruskal_p"] == pytest.approx(0.00087, abs=0.00005)
    assert terms["log_size"] == pytest.approx(0.1359, abs=0.002)
    assert terms.tolist() == pytest.approx(
        [-8.204, 0.1359, 0.0126, -0.1827, 0.1743, 2.8812, -0.3209], rel=0.02
    )


def test_the_regression_under_other_majority_guesses(published):
    fits = pd.read_csv(published / "regression_baselines.csv", index_col="gamma")
    columns = ["observations", "r_squared", "log_size"]
    assert fits.loc["majority_f1", columns].tolist() == pytest.approx([132, 0.593, 0.183], abs=0.001)
    assert fits.loc["majority_share", columns].tolist() == pytest.approx([135, 0.635, 0.1055], abs=0.001)


def test_the_cells_that_do_not_follow_are_listed_and_marked(published):
    cells = pd.read_csv(published / "inconsistent_cells.csv")
    assert cells.groupby(["mechanism", "metric"]).size().to_dict() == {
        ("dp_prompt", "gamma_static"): 10,
        ("dp_bart", "nn"): 3,
    }
    assert pd.read_csv(published / "table2.csv")["dataset"].tolist() == ["trustpilot"] * 30 + ["yelp"] * 30
    assert "2.68 (i)" in (published / "table2.md").read_text()
    assert "**0.62**" in (published / "table2.md").read_text()  # Yelp's best for 1-Diffractor at 0.5


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs and adjustbox")
def test_the_latex_compiles_and_fits_the_page(published, tmp_path):
    inputs = "".join(f"\\input{{{path}}}\\clearpage\n" for path in sorted(published.glob("table?.tex")))
    preamble = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{preamble}\n{inputs}\\end{{document}}\n")
    run = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "t"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout
    assert "(5 pages" in run.stdout
    assert "Float too large" not in run.stdout


def offer_raw_corpora(folder, site, sentences):
    texts = [" ".join(sentence.split()[:12]) for sentence in sentences]
    moods = [f"{('I love it.', 'I hate it, it is awful.')[row % 2]} {text}" for row, text in enumerate(texts)]
    ag_news = raw_files.parquet(text=texts[:40], label=[0, 1, 2, 3] * 10)
    raw_files.publish(site, "ag_news", {"data/train-00000-of-00001.parquet": ag_news})
    mnli = raw_files.parquet(premise=texts[:40], hypothesis=texts[40:80], label=[0, 1, 2, -1] * 10)
    raw_files.publish(site, "mnli", {"mnli/train-00000-of-00001.parquet": mnli})
    tweets = raw_files.parquet(user=list("aabbccdd") * 40, tweet=moods[:320])
    raw_files.publish(site, "twitter", {"data/train-00000-of-00001-0a.parquet": tweets})
    stars = [5, 1] * 100
    site.files["/us.zip"] = raw_files.trustpilot_zip(
        {"gender": "FFM"[row % 3], "reviews": [{"rating": str(stars[row]), "text": [moods[row]]}]}
        for row in range(200)
    )
    reviews = [{"user_id": "uvw"[row % 3], "stars": stars[row], "text": moods[row]} for row in range(150)]
    (folder / "data/yelp").mkdir(parents=True)
    (folder / "data/yelp/Yelp-JSON.zip").write_bytes(raw_files.yelp_files([*reviews, "{"])["Yelp-JSON.zip"])


@pytest.fixture(scope="module")
def run(tmp_path_factory, sotu, models):
    """config/paper.yaml on tiny files and models, with one size, one seed and one budget per mechanism."""
    folder = tmp_path_factory.mktemp("paper")
    with raw_files.serve() as site:
        offer_raw_corpora(folder, site, sotu["text"][:320])
        config = {
            "datasets": {
                "trustpilot": {"url": f"{site.url}/us.zip"},
                "yelp": {"top_users": 3},
                "twitter_1kx1k": {"top_users": 3, "tweets_per_user": 60},
                "twitter_100x1k": {"top_attributes": 2},
            },
            "mechanisms": {
                "diffractor": {"budgets": [3]},
                "dp_prompt": {
                    "model": models.t5,
                    "budgets": [1.33],
                    "temperatures": [1.5],
                    "max_new_tokens": 6,
                },
                "dp_bart": {"model": models.bart, "budgets": [500], "adapt": {"steps": 2}},
            },
            "classifiers": {"transformer": {"model": models.deberta, "learning_rate": 0.005, "epochs": 1}},
            "neighbors": {"encoder": {"model": models.bert}},
            "majority_guess": "none",  # so that gamma is defined however little the tiny model learns
            "sizes": [1],
            "seeds": [0],
        }
        done = snakemake(folder, config=config, env=site.hub_env, **PAPER)
    assert done.returncode == 0, done.stdout
    return SimpleNamespace(out=folder / "results/paper", tables=folder / "results/paper/tables")


@pytest.mark.slow
def test_the_experiment_runs_from_raw_files_to_the_five_tables_and_the_figure(run):
    first, second, third, fourth, fifth = (pd.read_csv(run.tables / f"table{n}.csv") for n in range(1, 6))
    assert first[["dataset", "metric"]].to_numpy().tolist() == [["ag_news", "utility"], ["mnli", "utility"]]
    assert second["dataset"].tolist() == ["trustpilot"] * 6 + ["yelp"] * 6
    assert second[["diffractor-3", "dp_prompt-1.33", "dp_bart-500"]].notna().all(axis=None)
    assert set(third.dropna(subset="dp_bart-500")["dataset"]) == {"twitter_100x1k"}
    assert fourth.equals(pd.read_csv(run.tables / "regression.csv"))
    assert fifth["observations"].sum() == 9
    assert len(pd.read_csv(run.out / "figures/figure1.csv")) == 3
    assert all(
        (run.tables / f"table{n}.{form}").stat().st_size for n in range(1, 6) for form in ("md", "tex")
    )


@pytest.mark.slow
def test_mnlis_hypothesis_is_not_rewritten(run):
    original, private = (
        read_frame(run.out / f"samples/mnli/{v}/1.parquet") for v in ("original", "dp_bart-500")
    )
    assert private["text_pair"].equals(original["text_pair"])
    assert (private["text"] != original["text"]).all()


@pytest.mark.slow
def test_cards_stand_beside_the_papers_figures(run):
    card = pd.read_csv(run.out / "cards/yelp.csv", index_col="figure")
    assert card.loc["Rows"].tolist() == [150, 22043]
    assert card.loc["Most frequent label (%)"].tolist() == [50, 78.74]
    assert "Yelp-JSON.zip line 151" in (run.out / "cards/yelp.md").read_text()


@pytest.mark.slow
def test_the_comparison_lists_every_published_cell(run):
    cells = pd.read_csv(run.tables / "comparison.csv")
    assert len(cells) == 970
    assert cells["value"].notna().sum() == 2 * 4 + 4 * 3 + 9 * 6
    cell = cells.query("dataset == 'yelp' and split == 1 and mechanism == 'baseline' and metric == 'utility'")
    ours = pd.read_csv(run.tables / "yelp.csv")["baseline"][0]
    assert cell[["published", "difference"]].iloc[0].tolist() == pytest.approx([98.5, ours - 98.5])
