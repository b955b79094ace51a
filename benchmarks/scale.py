"""Time and memory at 100,000 and at a million rows, and sampled neighbour ranks in a pool of a million.

Usage: python benchmarks/scale.py
"""

import shutil
import sys
from pathlib import Path

import pandas as pd
import yaml
from ranks import CAP, vectors
from timing import run_measured, seconds, spliced

from dpsize_lib.disk.storage import read_frame
from dpsize_lib.metrics.ranks import chance_rank, sampled_interval

FOLDER, QUERIES = Path("results/benchmarks/scale"), 2000
CONFIG = {
    "results": "out",
    "datasets": {"d": {"path": "d.parquet", "label": "president"}},
    "attacks": [],
    "sizes": [1],
}
PREDICTIONS = "out/predictions/d/linear/utility/diffractor-1/1/0.parquet"


def through_the_workflow(rows: int) -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    spliced(rows).to_parquet(FOLDER / "d.parquet")
    (FOLDER / "study.yaml").write_text(yaml.safe_dump(CONFIG))
    for target in ("out/datasets/d.parquet", "out/samples/d/diffractor-1/1.parquet", PREDICTIONS):
        command = [str(Path(sys.executable).with_name("dpsize")), "run", target, "--configfile", "study.yaml"]
        spent, peak = run_measured(command, FOLDER)
        print(f"{rows:,} rows, {target.split('/')[1]}: {spent:.0f} s, {peak:.1f} GB", flush=True)


def sampled_ranks(rows: int) -> None:
    from dpsize_lib.stages.rank import write_ranks

    sides, output = vectors(rows), FOLDER / "ranks.parquet"
    sample = pd.DataFrame(dict.fromkeys(["id", "text"], pd.RangeIndex(rows).astype(str)))
    spent = seconds(lambda: write_ranks(sample, sides, {"cap": CAP, "queries": QUERIES}, "auto", output))
    ranks = read_frame(output)["query_original"].to_numpy()
    low, high = sampled_interval(ranks, rows).values()
    print(
        f"{QUERIES:,} queries in a pool of {rows:,}: {spent:.0f} s, mean rank {ranks.mean():.0f} "
        f"({low:.0f} to {high:.0f}), chance {chance_rank(rows, CAP):.0f}"
    )


if __name__ == "__main__":
    for count in (100_000, 1_000_000):
        through_the_workflow(count)
    sampled_ranks(1_000_000)
