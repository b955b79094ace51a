"""The kinds of file in a results folder, and where each lies. Rules and jobs both go by this table."""

import re
from functools import cache
from pathlib import Path

ORIGINAL = "original"
"""The name of the variant that is not rewritten."""
KINDS = {
    "dataset": "datasets/{dataset}.parquet",
    "split": "splits/{dataset}/{size}.parquet",
    "word_lists": "word_lists/{lists}.parquet",
    "rewrite": "private/{dataset}/{variant}.parquet",
    "part": "private/{dataset}/{variant}.parts/{part}-of-{parts}.parquet",
    "replay": "replays/{dataset}/{variant}.parquet",
    "synthetic": "synthetic/{dataset}/{variant}/{size}.parquet",
    "public_embeddings": "public_embeddings/{texts}.parquet",
    "synthetic_outcomes": "synthetic_attacks/{dataset}/{variant}/{size}.parquet",
    "synthetic_measures": "synthetic_measures/{dataset}.parquet",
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
    "repeats": "repeats/{dataset}.parquet",
    "synthetic_repeats": "synthetic_repeats/{dataset}.parquet",
    "verdict": "verdicts/{dataset}.txt",
}
SPARE_KINDS = ("word_lists", "part", "replay", "sample", "attacker", "embeddings", "public_embeddings")
"""A user may delete these to make room. They are made again only when a job has to read them."""
RECEIPTS = "receipts"
PRIVATE_FOLDERS = {RECEIPTS, *(pattern.partition("/")[0] for pattern in KINDS.values())}
"""The folders that are kept as private as the corpus."""


def repeat_name(variant: str, seed: int) -> str:
    """Return what stands for {variant} in the files of a repeat with a further seed."""
    return f"{variant}@{seed}"


def variant_name(repeat: str) -> str:
    """Return the variant that a repeat is of. The repeat with the study's main seed has that very name."""
    return repeat.partition("@")[0]


@cache
def _expression(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(pattern)))


def fields_in(path: str, pattern: str) -> dict[str, str] | None:
    """Return the values that the path has for the pattern's {fields}, or None if it does not match."""
    match = _expression(pattern).fullmatch(path)
    return match.groupdict() if match else None


def is_file_of(path: Path, results: Path, kind: str, **wanted: str) -> bool:
    """Tell whether a path is of this kind and has the wanted fields. Those that it lacks are ignored."""
    if not path.is_relative_to(results):
        return False
    fields = fields_in(path.relative_to(results).as_posix(), KINDS[kind])
    return fields is not None and all(fields.get(name, value) == value for name, value in wanted.items())


def is_spare(path: Path, results: Path) -> bool:
    """Tell whether a result may be deleted without making what follows from it stale."""
    return any(is_file_of(path, results, kind) for kind in SPARE_KINDS)


def withdraw_verdict(results: Path) -> None:
    """Remove the files that state a verdict, so that a run that fails leaves no earlier Yes behind."""
    for name in ("findings.txt", "report.html", "partial_report.html"):
        (results / name).unlink(missing_ok=True)
