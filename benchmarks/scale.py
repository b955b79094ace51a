"""Time and memory at one size of a corpus, and at ten times that size.

Usage: python benchmarks/scale.py [NAME ...]
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import yaml
from growth import measure_many_people, measure_many_suspects, measure_templated
from ranks import CAP, make_vectors, numbered_sample
from sample_texts import spliced_speeches
from timing import measure_command, seconds_of

from dpsize_lib.disk.storage import read_frame
from dpsize_lib.metrics.ranks import chance_rank, sampled_interval

FOLDER = Path("results/benchmarks/scale")
QUERIES = 2000
CONFIG = {
    "results": "out",
    "datasets": {"d": {"path": "d.parquet", "label": "president"}},
    "attacks": [],
    "sizes": [1],
}
TARGETS = {
    "datasets": "out/datasets/d.parquet",
    "samples": "out/samples/d/diffractor-1/1.parquet",
    "predictions": "out/predictions/d/linear/utility/diffractor-1/1/0.parquet",
}


def measure_workflow(rows: int) -> None:
    """Take a corpus of this many rows to each target in turn, and print what each stretch cost."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    spliced_speeches(rows).to_parquet(FOLDER / "d.parquet")
    (FOLDER / "study.yaml").write_text(yaml.safe_dump(CONFIG))
    for name, target in TARGETS.items():
        cost = measure_command(["run", target, "--configfile", "study.yaml"], FOLDER)
        print(f"{rows:,} rows, {name}: {cost.seconds:.0f} s, {cost.peak_gigabytes:.1f} GB", flush=True)


def measure_sampled_ranks(rows: int) -> None:
    """Rank a sample of queries in a pool of this many rows, and print the time and the mean rank."""
    from dpsize_lib.stages.rank import write_ranks

    vectors = make_vectors(rows)
    sample = numbered_sample(rows)
    output = FOLDER / "ranks.parquet"
    settings = {"cap": CAP, "queries": QUERIES}
    seconds = seconds_of(lambda: write_ranks(sample, vectors, settings, "auto", output))
    ranks = read_frame(output)["query_original"].to_numpy()
    low, high = sampled_interval(ranks, rows).values()
    print(
        f"{QUERIES:,} queries in a pool of {rows:,}: {seconds:.0f} s, mean rank {ranks.mean():.0f} "
        f"({low:.0f} to {high:.0f}), chance {chance_rank(rows, CAP):.0f}"
    )


GROUPS: dict[str, list[tuple[Callable[[int], None], int]]] = {
    "templated": [(measure_templated, 1500), (measure_templated, 15_000)],
    "suspects": [(measure_many_suspects, 500), (measure_many_suspects, 5000)],
    "people": [(measure_many_people, 10_000), (measure_many_people, 100_000)],
    "rows": [(measure_workflow, 100_000), (measure_workflow, 1_000_000), (measure_sampled_ranks, 1_000_000)],
}
"""Each measurement with its number of rows, by the name that picks them."""

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"No benchmark is named {unknown.pop()}. Choose from: {', '.join(GROUPS)}.")
    for name in sys.argv[1:] or GROUPS:
        for measure, rows in GROUPS[name]:
            measure(rows)
