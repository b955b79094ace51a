"""Time and peak memory of the Twitter and Yelp builders on generated rows, run through the workflow.

Usage: python benchmarks/corpus_builders.py SCRATCH_FOLDER ROWS [ROWS ...]
"""

import json
import subprocess
import sys
import tarfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from sample_texts import speeches

from dpsize_lib.corpora.paper.sources import YELP_REVIEWS
from dpsize_lib.runtime.launch import snakemake_command

SENTENCES = speeches()["text"].tolist()
GERMAN = "Heute ist das Wetter wirklich sehr schlecht, und wir bleiben deshalb alle zu Hause."
SHARD_ROWS = 2_000_000
TWEET_CAP = 1001
"""The most tweets that the real corpus has of one user."""


class BuildCost(NamedTuple):
    """What building one corpus took."""

    seconds: float
    busy_cores: float
    peak_gb: float
    """The peak of the memory summed over all processes."""


def write_tweets(folder: Path, rows: int) -> dict[str, object]:
    """Write raw tweets in a random order, and return the dataset's settings.

    Half the rows belong to users at the cap, and a tenth of the users write German.
    """
    rng = np.random.default_rng(0)
    capped_users = rows // (2 * TWEET_CAP)
    of_capped_users = np.repeat(np.arange(capped_users), TWEET_CAP)
    of_other_users = rng.integers(capped_users, capped_users + rows // 100, rows - len(of_capped_users))
    users = rng.permutation(np.concatenate([of_capped_users, of_other_users]))
    texts = pa.array([*SENTENCES, GERMAN])
    german = len(SENTENCES)
    (folder / "tweets").mkdir(parents=True, exist_ok=True)
    for start in range(0, rows, SHARD_ROWS):
        shard = users[start : start + SHARD_ROWS]
        english = rng.integers(len(SENTENCES), size=len(shard))
        chosen = np.where(shard % 10 == 0, german, english)
        table = pa.table({"user": pa.array(shard).cast(pa.string()), "tweet": texts.take(chosen)})
        pq.write_table(table, folder / "tweets" / f"train-{start:010}.parquet", use_dictionary=False)
    return {"corpus": "twitter", "path": "tweets", "top_users": rows // 10_000}


def write_reviews(folder: Path, rows: int) -> dict[str, object]:
    """Write raw reviews as a gzipped tar inside a zip, and return the dataset's settings.

    There is one user per three or four reviews, as in the real file.
    """
    rng = np.random.default_rng(0)
    is_by_prolific_user = rng.random(rows) < 0.005
    prolific_users = rng.integers(60, size=rows)
    any_users = rng.integers(rows * 2 // 7, size=rows)
    users = np.where(is_by_prolific_user, prolific_users, any_users)
    texts = [json.dumps(" ".join(SENTENCES[start : start + 4])) for start in range(len(SENTENCES))]
    reviews = folder / YELP_REVIEWS
    with reviews.open("w") as file:
        for row, user in enumerate(users.tolist()):
            fields = f'"review_id":"{row:022}","user_id":"{user:022}","stars":{row % 5 + 1}.0'
            file.write(f'{{{fields},"text":{texts[row % len(texts)]}}}\n')
    tar = folder / "yelp_dataset.tar"
    with tarfile.open(tar, "w:gz", compresslevel=1) as archive:
        archive.add(reviews, reviews.name)
    reviews.unlink()
    with zipfile.ZipFile(folder / "Yelp-JSON.zip", "w") as outer:
        outer.write(tar, f"Yelp JSON/{tar.name}")
    tar.unlink()
    return {"corpus": "yelp", "path": "Yelp-JSON.zip"}


def measure_build(folder: Path, dataset: dict[str, object]) -> BuildCost:
    """Build the dataset through the workflow, and watch its processes."""
    (folder / "study.json").write_text(json.dumps({"results": "out", "datasets": {"d": dataset}}))
    options = ["--forceall", "--cores=all", "--configfile=study.json", "--quiet=all"]
    command = [*snakemake_command(), "out/datasets/d.parquet", *options]
    started = time.monotonic()
    peak_bytes = 0
    cpu_seconds_by_pid: dict[int, float] = {}
    run = psutil.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            processes = [run, *run.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(process.memory_info().rss for process in processes))
            for process in processes:
                times = process.cpu_times()
                cpu_seconds_by_pid[process.pid] = times.user + times.system
        time.sleep(0.1)
    if run.returncode:
        sys.exit(f"The build failed; see {folder}/out/logs.")
    seconds = time.monotonic() - started
    return BuildCost(seconds, sum(cpu_seconds_by_pid.values()) / seconds, peak_bytes / 1e9)


def main(scratch: Path, row_counts: list[int]) -> None:
    print("corpus,rows,seconds,busy_cores,peak_gb")
    for rows in row_counts:
        folder = scratch / str(rows)
        folder.mkdir(parents=True, exist_ok=True)
        for write_raw_files in (write_tweets, write_reviews):
            dataset = write_raw_files(folder, rows)
            figures = ",".join(f"{figure:.2f}" for figure in measure_build(folder, dataset))
            print(f"{dataset['corpus']},{rows},{figures}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(count) for count in sys.argv[2:]])
