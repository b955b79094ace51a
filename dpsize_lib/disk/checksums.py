"""Checksums of files, folders and settings."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from dpsize_lib.disk.atomic import atomic_path

QUICK_BYTES = 50_000_000
"""A file up to this size can be read whenever jobs are planned."""
_WORKBOOK_WEIGHT = 50
"""A workbook takes as long to read as a text file that is this many times its size."""


def key_of(value: Any) -> str:
    """Return a short name for any value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def visible_files(folder: Path) -> dict[str, Path]:
    """Return the files below a folder by their relative names, in order and without hidden ones."""
    files = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") for part in name.parts):
            files[name.as_posix()] = path
    return files


def digest(path: Path) -> str:
    """Read a file and return its SHA-256. A folder's digest covers the names and contents of its files."""
    if path.is_dir():
        return key_of([(name, digest(file)) for name, file in visible_files(path).items()])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(path: Path) -> str:
    """Return the same as `digest`, without reading a large file again unless it may have changed."""
    if path.is_dir():
        return key_of([(name, fingerprint(file)) for name, file in visible_files(path).items()])
    status = path.stat()
    if status.st_size <= QUICK_BYTES:
        return digest(path)
    # No program can set a file's change time back, so it also shows a replacement by an older file.
    state = key_of([status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    return _remembered_digest(path.resolve(), state)


@cache
def _remembered_digest(path: Path, state: str) -> str:
    """Return the digest that the user's cache holds for the file in this state, or compute and store it."""
    note = user_cache_path("dpsize") / "checksums" / key_of(str(path))
    with suppress(OSError):
        noted_state, _, noted_digest = note.read_text().partition(" ")
        if noted_state == state:
            return noted_digest
    checksum = digest(path)
    with suppress(OSError):  # Without a writable cache, the file is read again next time.
        note.parent.mkdir(0o700, parents=True, exist_ok=True)
        with atomic_path(note) as scratch:
            scratch.write_text(f"{state} {checksum}")
    return checksum


def is_quick(files: Sequence[Path]) -> bool:
    """Tell whether there are files, and they are small enough to be read while jobs are planned."""
    total_bytes = 0
    for file in files:
        weight = _WORKBOOK_WEIGHT if ".xls" in file.name.lower() else 1
        total_bytes += weight * file.stat().st_size
    return bool(files) and total_bytes <= QUICK_BYTES
