"""Who may read and write: what is made from private files stays as private as they are."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from dpsize_lib.errors import DpsizeError

_GROUP = 0o070
_OTHERS = 0o007
_MAY_READ = 0o044
_MAY_ENTER = 0o011


def _group_of_new_files(target: Path) -> int:
    """Return the group that a file gets if it is made at or below `target`."""
    nearest_folder = next(path for path in (target, *target.absolute().parents) if path.is_dir())
    status = nearest_folder.stat()
    return status.st_gid if status.st_mode & stat.S_ISGID else os.getegid()


def closed_bits(sources: Iterable[Path], target: Path) -> int:
    """Return a umask for `target` that shuts out whoever cannot read a source or enter a folder above one."""
    needed_bits = {}
    for file in {source.resolve() for source in sources if source.exists()}:
        needed_bits.update(dict.fromkeys(file.parents, _MAY_ENTER))
        needed_bits[file] = _MAY_READ
    target_group = _group_of_new_files(target)
    closed = 0
    for path, bits in needed_bits.items():
        status = path.stat()
        allowed = status.st_mode & bits
        if not allowed & _OTHERS:
            closed |= _OTHERS
        # To a source of another group, the members of the target's group are others.
        members = _GROUP if status.st_gid == target_group else _OTHERS
        if not allowed & members:
            closed |= _GROUP
    return closed


def close(paths: Iterable[Path], bits: int) -> None:
    """Take these permissions from those of the paths that exist and are our own."""
    for path in paths:
        if not path.exists():
            continue
        status = path.stat()
        if status.st_mode & bits and status.st_uid == os.geteuid():
            path.chmod(stat.S_IMODE(status.st_mode) & ~bits)


def check_writable(folder: Path) -> None:
    """Stop unless we may write to the folder and all below it, or to the one that it would be made in."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise DpsizeError(f"{nearest} is a file, where the study needs a folder.")
    folders = [path for path, _, _ in os.walk(folder)] if nearest == folder else [str(nearest)]
    for path in folders:
        if not os.access(path, os.W_OK | os.X_OK):
            raise DpsizeError(f"The folder {path} is not writable. Change its permissions, or set 'results'.")
