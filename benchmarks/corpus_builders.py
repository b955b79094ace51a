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

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.paper.sources import YELP_REVIEWS

SENTENCES = pd.read_csv(FileDataset(bundled="sotu").file)["text"].tolist()
GERMAN = "Heute ist das Wetter wirklich sehr schlecht, und wir bleiben deshalb alle zu Hause."
SHARD_ROWS = 2_000_000


def write_tweets(folder: Path, rows: int) -> dict[str, object]:
    """Half the rows belong to users at the cap of 1,001, a tenth of whom write German; all are shuffled."""
    rng = np.random.default_rng(0)
    heavy = rows // 2002
    light = rng.integers(heavy, heavy + rows // 100, rows - heavy * 1001)
    users = rng.permutation(np.concatenate([np.repeat(np.arange(heavy), 1001), light]))
    texts = pa.array([*SENTENCES, GERMAN])
    (folder / "tweets").mkdir(parents=True, exist_ok=True)
    for start in range(0, rows, SHARD_ROWS):
        shard = users[start : start + SHARD_ROWS]
        chosen = np.where(shard % 10 == 0, len(SENTENCES), rng.integers(len(SENTENCES), size=len(shard)))
        table = pa.table({"user": pa.array(shard).cast(pa.string()), "tweet": texts.take(chosen)})
        pq.write_table(table, folder / "tweets" / f"train-{start:010}.parquet", use_dictionary=False)
    return {"corpus": "twitter", "path": "tweets", "top_users": rows // 10_000}


def write_reviews(folder: Path, rows: int) -> dict[str, object]:
    """One user per three or four reviews, as in the real file, in a gzipped tar inside a zip."""
    rng = np.random.default_rng(0)
    users = np.where(
        rng.random(rows) < 0.005, rng.integers(60, size=rows), rng.integers(rows * 2 // 7, size=rows)
    )
    texts = [json.dumps(" ".join(SENTENCES[start : start + 4])) for start in range(len(SENTENCES))]
    plain, tar = folder / YELP_REVIEWS, folder / "yelp_dataset.tar"
    with plain.open("w") as file:
        for row, user in enumerate(users.tolist()):
            fields = f'"review_id":"{row:022}","user_id":"{user:022}","stars":{row % 5 + 1}.0'
            file.write(f'{{{fields},"text":{texts[row % len(texts)]}}}\n')
    with tarfile.open(tar, "w:gz", compresslevel=1) as archive:
        archive.add(plain, plain.name)
    plain.unlink()
    with zipfile.ZipFile(folder / "Yelp-JSON.zip", "w") as outer:
        outer.write(tar, f"Yelp JSON/{tar.name}")
    tar.unlink()
    return {"corpus": "yelp", "path": "Yelp-JSON.zip"}


def measure(folder: Path, dataset: dict[str, object]) -> tuple[float, float, float]:
    """Seconds, busy cores, and the peak of the memory summed over all processes in GB."""
    (folder / "study.json").write_text(json.dumps({"results": "out", "datasets": {"d": dataset}}))
    command = [sys.executable, "-m", "snakemake", "out/datasets/d.parquet", "--forceall", "--cores=all"]
    command += [f"--snakefile={Path(__file__).resolve().parents[1] / 'Snakefile'}", "--configfile=study.json"]
    started, peak, cpu = time.monotonic(), 0, dict[int, float]()
    run = psutil.Popen([*command, "--quiet=all"], cwd=folder, stderr=subprocess.DEVNULL)
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            processes = [run, *run.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in processes))
            cpu |= {process.pid: sum(process.cpu_times()[:2]) for process in processes}
        time.sleep(0.1)
    if run.returncode:
        sys.exit(f"The build failed; see {folder}/out/logs.")
    seconds = time.monotonic() - started
    return seconds, sum(cpu.values()) / seconds, peak / 1e9


if __name__ == "__main__":
    print("corpus,rows,seconds,busy_cores,peak_gb")
    for count in map(int, sys.argv[2:]):
        for write in (write_tweets, write_reviews):
            scratch = Path(sys.argv[1], str(count))
            scratch.mkdir(parents=True, exist_ok=True)
            settings = write(scratch, count)
            figures = ",".join(f"{figure:.2f}" for figure in measure(scratch, settings))
            print(f"{settings['corpus']},{count},{figures}", flush=True)
