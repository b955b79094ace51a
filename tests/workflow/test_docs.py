"""The how-to pages, run block by block as a reader would."""

import german
import numpy as np
import openpyxl
import pandas as pd
import pytest
from checks import ROOT, follow, planned, two_presidents

pytestmark = pytest.mark.slow


def follow_section(page, heading, folder):
    """Run the code blocks under one second-level heading of a page, and return what they printed."""
    before, after = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")
    section = after.split("\n## ")[0]
    first_block = before.count("```") // 2
    block_count = section.count("```") // 2
    return follow(page, folder, slice(first_block, first_block + block_count))


def test_the_tutorial_ends_with_a_release(tmp_path):
    printed = follow("tutorial.md", tmp_path)
    assert "release it with match-1" in printed
    assert "diffractor-1: No." in printed
    source, written = (pd.read_csv(tmp_path / name) for name in ("answers.csv", "public.csv"))
    assert list(written) == ["text", "label"]
    assert not set(written["text"]) & set(source["text"])
    assert "met all the limits" in (tmp_path / "public.statement.md").read_text()


def test_own_corpus(tmp_path, sotu):
    rng = np.random.default_rng(0)
    rows = pd.concat([two_presidents(sotu, 400), sotu[sotu["year"] == 1985].head(9)])
    stars = rng.integers(1, 6, len(rows))
    reviews = pd.DataFrame(
        {
            "title": np.array(["Terrible", "Poor", "Fair", "Good", "Excellent"])[stars - 1],
            "body": rows["text"].to_numpy(),
            "stars": stars,
            "author": rows["president"].to_numpy(),
            "language": rng.choice(["en", "de"], len(rows), p=[0.9, 0.1]),
        }
    )
    reviews.to_csv(tmp_path / "reviews.csv", index=False)
    printed = follow_section("own-corpus.md", "Describe and check the data", tmp_path)
    printed += follow_section("release.md", "Rewriting without a study", tmp_path)

    kept = reviews.head(400).query("language == 'en' and stars != 3")
    dataset = pd.read_parquet(tmp_path / "results/reviews/datasets/reviews.parquet")
    assert dataset["text"].tolist() == (kept["title"] + " " + kept["body"]).tolist()
    assert dataset["label"].tolist() == np.where(kept["stars"] > 3, "positive", "negative").tolist()
    card = pd.read_csv(tmp_path / "results/reviews/cards/reviews.csv", index_col="figure")["value"]
    assert card["Rows"] + card["Left out in all"] == len(reviews)
    assert "diffractor-3" in printed
    assert printed.count("Metric DP: epsilon 3") >= 2
    written = list(openpyxl.load_workbook(tmp_path / "private.xlsx").active.values)[1:]
    assert [row[2] for row in written] == reviews["author"].tolist()
    assert not {row[0] for row in written} & set(reviews["body"])


def test_own_mechanism(tmp_path):
    printed = ""
    for heading in ("A class", "Files rewritten elsewhere", "A classifier"):
        printed += follow_section("own-mechanism.md", heading, tmp_path)
    tables = tmp_path / "results/mine/tables"
    assert "mine-2: Claimed, and not verified by dpsize: Pure DP: epsilon 2 per word" in printed
    assert "RandomizedResponse-1: not refuted" in printed
    claimed = pd.read_csv(tables / "guarantees.csv", index_col="variant")["claimed"]
    assert claimed.to_dict() == {"mine-2": True, "laplace-10": False}
    assert "pure (claimed)" in (tmp_path / "results/mine/report.html").read_text()
    assert "theirs-5 (x)" in (tables / "sentences.md").read_text()
    measures = pd.read_csv(tables / "measures.csv").query("metric == 'static'")
    assert len(measures.groupby(["classifier", "variant"])) == 2 * 3

    with (tmp_path / "my_mechanism.py").open("a") as file:
        file.write("# edited\n")
    assert planned(tmp_path, "--configfile", "study.yaml")["privatize_dataset"] == 1


def test_other_languages(tmp_path):
    endings = [
        "sagte meine Schwester",
        "und das war gestern",
        "so stand es im Brief",
        "wie schon im Mai",
        "meint Opa",
    ]
    german.sentences(*endings).to_csv(tmp_path / "berichte.csv")
    german.sentences("berichtet die Zeitung", "heißt es in der Stadt").to_csv(tmp_path / "zeitung.csv")
    follow_section("own-corpus.md", "Other languages", tmp_path)
    found = pd.read_csv(tmp_path / "results/berichte/tables/by_epsilon.csv", index_col="variant").loc[
        "select-8"
    ]
    assert found["utility"] > 85
    assert found["linked"] < 50
