"""The study behind docs/mechanisms.md: every mechanism on speeches, news and tweets.

Usage: python benchmarks/mechanisms.py AG_NEWS_TEST.csv TWEETS.parquet FOLDER
It writes the corpora, their pools and study.yaml to FOLDER. Then: dpsize run --configfile FOLDER/study.yaml
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.corpora.subsample import shuffled

ROWS = 2000
POOL_ROWS = 2000
ACCOUNTS = 10
SMALL_MODEL = {"model": "google/flan-t5-small", "max_new_tokens": 48, "long_texts": "cut"}
COMMON_MECHANISMS: dict[str, dict[str, Any]] = {
    "diffractor": {"budgets": [1]},
    "laplace": {"budgets": [10]},
    "santext": {"budgets": [4]},
    "tem": {"budgets": [4]},
    "custext": {"budgets": [3]},
    "floor": {"type": "dp_prompt", "sampling": "floor", "budgets": [13], **SMALL_MODEL},
    "metered": {"budgets": [50, 100], **SMALL_MODEL},
    "dp_bart": {"budgets": [1500], "long_texts": "cut"},
    "scrub": {},
}


class Split(NamedTuple):
    """A corpus to protect, and a pool of other texts from the same source that counts as public."""

    corpus: pd.DataFrame
    pool: pd.DataFrame


def without_copies(pool: pd.DataFrame, corpus: pd.DataFrame) -> pd.DataFrame:
    """Return the pool without the texts that the corpus has too, such as retweets."""
    first_rows = first_copies([*corpus["text"], *pool["text"]])
    is_new = first_rows[len(corpus) :] >= len(corpus)
    return pool[is_new]


def split_news(path: Path) -> Split:
    """Draw the pool from the articles at random, and leave the rest as the corpus."""
    rows = pd.read_csv(path, names=["label", "title", "description"])
    rows["text"] = rows["title"] + " " + rows["description"]
    rows = rows.iloc[shuffled(len(rows), 0)]
    corpus = rows.iloc[POOL_ROWS:]
    return Split(corpus, without_copies(rows.iloc[:POOL_ROWS], corpus))


def split_tweets(path: Path) -> Split:
    """Draw the corpus from a few accounts, and the pool from all the others."""
    rows = pd.read_parquet(path).rename(columns={"tweet": "text"})
    rows = rows.iloc[shuffled(len(rows), 0)]
    is_chosen_account = rows["user"].isin(rows["user"].unique()[:ACCOUNTS])
    corpus = rows[is_chosen_account].groupby("user").head(ROWS // ACCOUNTS)
    return Split(corpus, without_copies(rows[~is_chosen_account], corpus).head(POOL_ROWS))


def study_settings(folder: Path) -> dict[str, Any]:
    """Return the study of the corpora and pools in `folder`."""

    def select_from(name: str, budgets: list[int]) -> dict[str, Any]:
        return {"type": "select", "budgets": budgets, "pool": {"path": str(folder / f"{name}_pool.parquet")}}

    sentiment = {"label": {"vader": 0.05}}
    selections = {
        "select": {"budgets": [8]},
        "select_news": select_from("news", [3, 8]),
        "select_all_news": select_from("news", [8, 10]),
        "select_tweets": select_from("tweets", [8]),
    }
    speeches = {"subset_of": "sotu", "top_attributes": 4, "rows": ROWS, "balance_labels": True}
    tweets = {"path": str(folder / "tweets.parquet"), "attribute": "user", **sentiment}
    return {
        "results": str(folder / "results"),
        "datasets": {
            "sotu": {"bundled": "sotu", "attribute": "president", **sentiment},
            "all_news": {"path": str(folder / "news.parquet"), "mechanisms": ["select_all_news"]},
            "speeches": speeches | {"mechanisms": [*COMMON_MECHANISMS, "select"]},
            "news": {
                "subset_of": "all_news",
                "rows": ROWS,
                "mechanisms": [*COMMON_MECHANISMS, "select", "select_news"],
            },
            "tweets": tweets | {"mechanisms": [*COMMON_MECHANISMS, "select_tweets"]},
        },
        "run": ["speeches", "news", "tweets", "all_news"],
        "mechanisms": COMMON_MECHANISMS | selections,
        "attacks": ["linkage", "reconstruction", "informed"],
        "replays": dict.fromkeys(["dp_bart", "select_news", "select_all_news"], 0),
        "neighbors": {"encoder": {"batch_size": 16}},
        "validation": {"share": 0.3},
        "report": {"audit": "none"},
        "sizes": [1],
    }


def main(news_file: Path, tweets_file: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    splits = {"news": split_news(news_file), "tweets": split_tweets(tweets_file)}
    for name, split in splits.items():
        split.corpus.to_parquet(folder / f"{name}.parquet", index=False)
        split.pool[["text"]].to_parquet(folder / f"{name}_pool.parquet", index=False)
    (folder / "study.yaml").write_text(yaml.safe_dump(study_settings(folder), sort_keys=False))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
