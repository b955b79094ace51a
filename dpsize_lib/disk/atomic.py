"""Files and folders that appear whole or not at all."""

import errno
import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _flush_to_disk(path: Path) -> None:
    """Wait until the content is on disk. After a power cut, a renamed file could otherwise be empty."""
    files = list(path.iterdir()) if path.is_dir() else [path]
    for file in files:
        if file.is_file():
            with file.open("rb") as written:
                os.fsync(written.fileno())


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        _flush_to_disk(scratch)
        if scratch.is_dir() and path.is_dir():
            # Whatever else the folder holds is not ours to delete.
            for file in scratch.iterdir():
                file.replace(path / file.name)
        else:
            scratch.replace(path)
    except OSError as error:
        if error.errno in _NO_ROOM:  # The system names no file for a write that fails.
            error.filename = str(path)
        raise
    finally:
        remove(scratch)


def write_text(text: str, path: Path) -> None:
    """Write a whole text file in UTF-8."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def remove_scratch(path: Path) -> None:
    """Remove what killed processes left of their attempts at `path`."""
    for scratch in path.parent.glob(f".partial-*-{glob.escape(path.name)}"):
        if scratch.name.split("-", 2)[2] == path.name:
            remove(scratch)
