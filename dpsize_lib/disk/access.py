"""Keeping what is made from private files as private as they are."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

_GROUP, _OTHERS = 0o070, 0o007


def _group_of_new_files(target: Path) -> int:
    status = next(path for path in (target, *target.absolute().parents) if path.is_dir()).stat()
    return status.st_gid if status.st_mode & stat.S_ISGID else os.getegid()


def closed_bits(sources: Iterable[Path], target: Path) -> int:
    """A umask for `target`: it shuts out whoever cannot read a source, or cannot enter a folder above one."""
    files = {source.resolve() for source in sources if source.exists()}
    needed = {folder: 0o011 for file in files for folder in file.parents} | dict.fromkeys(files, 0o044)
    closed, group = 0, _group_of_new_files(target)
    for path, bits in needed.items():
        status = path.stat()
        allowed = status.st_mode & bits
        if not allowed & _OTHERS:
            closed |= _OTHERS
        if not allowed & (_GROUP if status.st_gid == group else _OTHERS):
            closed |= _GROUP
    return closed


def close(paths: Iterable[Path], bits: int) -> None:
    """Take these permissions from those of the paths that exist and are our own."""
    for path in filter(Path.exists, paths):
        if (status := path.stat()).st_mode & bits and status.st_uid == os.geteuid():
            path.chmod(stat.S_IMODE(status.st_mode) & ~bits)
