"""The study behind docs/choosing.md: every mechanism on speeches, news and tweets.

Usage: python benchmarks/mechanisms.py AG_NEWS_TEST.csv TWEETS.parquet FOLDER
It writes the corpora, their pools and study.yaml to FOLDER. Then: dpsize run --configfile FOLDER/study.yaml
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.corpora.subsample import shuffled

ROWS, POOL, ACCOUNTS = 2000, 2000, 10
SMALL = {"model": "google/flan-t5-small", "max_new_tokens": 48, "long_texts": "cut"}
EVERYWHERE: dict[str, dict[str, Any]] = {
    "diffractor": {"budgets": [1]},
    "laplace": {"budgets": [10]},
    "santext": {"budgets": [4]},
    "tem": {"budgets": [4]},
    "custext": {"budgets": [3]},
    "floor": {"type": "dp_prompt", "sampling": "floor", "budgets": [13], **SMALL},
    "metered": {"budgets": [50, 100], **SMALL},
    "dp_bart": {"budgets": [1500], "long_texts": "cut"},
    "scrub": {},
}


def apart(pool: pd.DataFrame, corpus: pd.DataFrame) -> pd.DataFrame:
    """Without the corpus's texts, such as retweets."""
    return pool[first_copies([*corpus["text"], *pool["text"]])[len(corpus) :] >= len(corpus)]


def split_news(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.read_csv(path, names=["label", "title", "description"])
    rows = rows.assign(text=rows["title"] + " " + rows["description"]).iloc[shuffled(len(rows), 0)]
    return rows.iloc[POOL:], apart(rows.iloc[:POOL], rows.iloc[POOL:])


def split_tweets(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.read_parquet(path).rename(columns={"tweet": "text"})
    rows = rows.iloc[shuffled(len(rows), 0)]
    inside = rows["user"].isin(rows["user"].unique()[:ACCOUNTS])
    corpus = rows[inside].groupby("user").head(ROWS // ACCOUNTS)
    return corpus, apart(rows[~inside], corpus).head(POOL)


def study(folder: Path) -> dict[str, Any]:
    def pooled(name: str, budgets: list[int]) -> dict[str, Any]:
        return {"type": "select", "budgets": budgets, "pool": {"path": str(folder / f"{name}_pool.parquet")}}

    sentiment = {"label": {"vader": 0.05}}
    selections = {
        "select": {"budgets": [8]},
        "select_news": pooled("news", [3, 8]),
        "select_all_news": pooled("news", [8, 10]),
        "select_tweets": pooled("tweets", [8]),
    }
    speeches = {"subset_of": "sotu", "top_attributes": 4, "rows": ROWS, "balance_labels": True}
    tweets = {"path": str(folder / "tweets.parquet"), "attribute": "user", **sentiment}
    return {
        "results": str(folder / "results"),
        "datasets": {
            "sotu": {"bundled": "sotu", "attribute": "president", **sentiment},
            "all_news": {"path": str(folder / "news.parquet"), "mechanisms": ["select_all_news"]},
            "speeches": speeches | {"mechanisms": [*EVERYWHERE, "select"]},
            "news": {
                "subset_of": "all_news",
                "rows": ROWS,
                "mechanisms": [*EVERYWHERE, "select", "select_news"],
            },
            "tweets": tweets | {"mechanisms": [*EVERYWHERE, "select_tweets"]},
        },
        "run": ["speeches", "news", "tweets", "all_news"],
        "mechanisms": EVERYWHERE | selections,
        "attacks": ["linkage", "reconstruction", "informed"],
        "replays": dict.fromkeys(["dp_bart", "select_news", "select_all_news"], 0),
        "neighbors": {"encoder": {"batch_size": 16}},
        "validation": {"share": 0.3},
        "report": {"audit": "none"},
        "sizes": [1],
    }


if __name__ == "__main__":
    news_file, tweets_file, target = map(Path, sys.argv[1:])
    target.mkdir(parents=True, exist_ok=True)
    for stem, (own, public) in {"news": split_news(news_file), "tweets": split_tweets(tweets_file)}.items():
        own.to_parquet(target / f"{stem}.parquet", index=False)
        public[["text"]].to_parquet(target / f"{stem}_pool.parquet", index=False)
    (target / "study.yaml").write_text(yaml.safe_dump(study(target), sort_keys=False))
