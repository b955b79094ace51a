"""A study of 20,000 tweets with 1-Diffractor and the default attacks, beside the embedding that it needs."""

from collections.abc import Iterator

from sample_texts import tweets
from studies import CORES, fresh_folder, run_study
from timing import Result

ROWS = 20_000
DATASET = {"path": "tweets.parquet", "text": "tweet", "label": {"vader": 0.05}, "attribute": "user"}


def measure() -> Iterator[Result]:
    folder = fresh_folder("tweets")
    tweets(ROWS).to_parquet(folder / "tweets.parquet", index=False)
    study = run_study(folder, {"datasets": {"tweets": DATASET}})
    embedding_share = study.core_seconds()["embed"] / CORES / study.cost.seconds
    yield Result("A study of 20,000 tweets", "its embedding alone", embedding_share, 0.75, study.summary)
    yield from study.time_left()
