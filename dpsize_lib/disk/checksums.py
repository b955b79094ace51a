"""Short names for contents and settings."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

QUICK_BYTES = 50_000_000
"""Files up to this size are read while the jobs are planned."""


def digest(path: Path) -> str:
    """Of a file's content, or of the names and contents of a folder's files."""
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
        return key_of([(file.name, digest(file)) for file in files])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def key_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def is_quick(files: Sequence[Path]) -> bool:
    """Whether there are files, and they are small. A workbook takes far longer to read than its size says."""
    sizes = [file.stat().st_size * (50 if ".xls" in file.name.lower() else 1) for file in files]
    return bool(sizes) and sum(sizes) <= QUICK_BYTES


@cache
def fingerprint(path: Path) -> str:
    """Snakemake misses a file that is replaced by an older one. Large files are known by their size alone."""
    size = path.stat().st_size
    return digest(path) if size <= QUICK_BYTES else f"{size} bytes"


def large_digests(files: Sequence[Path]) -> list[str]:
    """Of the files whose fingerprint is only their size."""
    return [digest(file) for file in files if file.stat().st_size > QUICK_BYTES]
