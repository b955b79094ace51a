"""A job's settings, which decide whether Snakemake runs it again."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from dpsize_lib.checksums import digest

STAGE_VERSIONS = {
    "download": 1,
    "dataset": 1,
    "word_lists": 1,
    "adapt": 1,
    "diffractor": 1,
    "dp_prompt": 1,
    "dp_bart": 1,
    "dp_mlm": 1,
    "laplace": 1,
    "plugin": 1,
    "files": 1,
    "redact": 1,
    "shuffle": 1,
    "audit": 1,
    "preview": 1,
    "subsample": 1,
    "linear": 1,
    "transformer": 1,
    "embed": 1,
    "neighbors": 1,
    "fidelity": 1,
    "score": 3,
    "report": 3,  # statistics, tables and figures, which share code and take seconds
}
"""Snakemake does not see edits to this library. Raise a stage's number when its results change."""

QUICK_BYTES = 50_000_000
"""Files up to this size are read while the jobs are planned."""


def is_quick(files: Sequence[Path]) -> bool:
    """Whether there are files, and they are small. A workbook takes far longer to read than its size says."""
    sizes = [file.stat().st_size * (50 if ".xls" in file.name.lower() else 1) for file in files]
    return bool(sizes) and sum(sizes) <= QUICK_BYTES


@cache
def fingerprint(path: Path) -> str:
    """Snakemake misses a file that is replaced by an older one. Large files are known by their size alone."""
    size = path.stat().st_size
    return digest(path) if size <= QUICK_BYTES else f"{size} bytes"


def job_settings(stage: str, **settings: Any) -> str:
    return json.dumps({"stage": stage, "stage_version": STAGE_VERSIONS[stage], **settings})
