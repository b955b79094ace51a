"""The kinds of file in a results folder, and where each lies. Rules and jobs both go by this table."""

import re
from functools import cache
from pathlib import Path

ORIGINAL = "original"
"""The variant that is not rewritten."""
KINDS = {
    "dataset": "datasets/{dataset}.parquet",
    "rewrite": "private/{dataset}/{variant}.parquet",
    "part": "private/{dataset}/{variant}.parts/{part}-of-{parts}.parquet",
    "replay": "replays/{dataset}/{variant}.parquet",
    "sample": "samples/{dataset}/{variant}/{size}.parquet",
    "predictions": "predictions/{dataset}/{classifier}/{attack}/{variant}/{size}/{seed}.parquet",
    "attacker": "attackers/{dataset}/{classifier}/{size}/{seed}",
    "embeddings": "embeddings/{dataset}/{variant}.parquet",
    "ranks": "ranks/{dataset}/{variant}/{size}.parquet",
    "outcomes": "attacks/{dataset}/{attack}/{variant}/{size}.parquet",
    "fidelity": "fidelity/{dataset}/{variant}.parquet",
    "inspection": "inspections/{dataset}/{variant}.parquet",
    "preview": "preview/{dataset}/{variant}.parquet",
    "audit": "audits/{variant}.parquet",
    "scores": "scores/{dataset}.parquet",
    "measures": "measures/{dataset}.parquet",
}


@cache
def _pattern(kind: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", KINDS[kind].replace(".", r"\.")))


def is_file_of(path: Path, results: Path, kind: str, **fields: str) -> bool:
    """Fields that this kind of file does not have are ignored."""
    found = path.is_relative_to(results) and _pattern(kind).fullmatch(path.relative_to(results).as_posix())
    return bool(found and all(found.groupdict().get(key, value) == value for key, value in fields.items()))


def withdraw_verdict(results: Path) -> None:
    """Remove the files that state a verdict, so that a run that fails leaves no earlier Yes behind."""
    for name in ("findings.txt", "report.html", "partial_report.html"):
        (results / name).unlink(missing_ok=True)
