"""Shards and checkpoints in a work folder. Each is named after its checksum, and used only if whole."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dpsize_lib.disk.atomic import atomic_path, remove
from dpsize_lib.disk.checksums import digest
from dpsize_lib.disk.storage import read_record, write_frame

logger = logging.getLogger(__name__)
_DEFAULT_CHECKPOINT_SECONDS = "600"


class Checkpoints:
    """The pieces of work that a job has saved in a folder, each as `<name>.<checksum>`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._paths_by_name: dict[str, list[Path]] = {}
        oldest_first = sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime_ns)
        for path in oldest_first:
            if path.name.startswith("."):  # an earlier attempt died while it wrote this
                remove(path)
            else:
                self._paths_by_name.setdefault(path.stem, []).append(path)
        self._last_saved = time.monotonic()

    def find(self, name: str) -> Path | None:
        """Return the newest whole piece of this name, and delete any newer ones, which are damaged."""
        paths = self._paths_by_name.get(name, [])
        while paths:
            newest = paths[-1]
            if newest.suffix == _checksum_suffix(newest):
                return newest
            logger.warning(f"The stored {name} is damaged, and is made again.")
            remove(paths.pop())
        return None

    def store(self, name: str, write: Callable[[Path], object]) -> Path:
        """Keep the file or folder that `write` makes, in place of earlier pieces of this name."""
        hidden = self.folder / f".{name}"
        with atomic_path(hidden) as scratch:
            write(scratch)
        path = self.folder / f"{name}{_checksum_suffix(hidden)}"
        if path.exists():
            remove(hidden)
        else:
            hidden.replace(path)
        for older in self._paths_by_name.get(name, []):
            if older != path:
                remove(older)
        self._paths_by_name[name] = [path]
        self._last_saved = time.monotonic()
        return path

    def checkpoint_due(self) -> bool:
        """Tell whether DPSIZE_CHECKPOINT_SECONDS have passed since the last piece was stored."""
        interval = float(os.getenv("DPSIZE_CHECKPOINT_SECONDS", _DEFAULT_CHECKPOINT_SECONDS))
        return time.monotonic() - self._last_saved >= interval


def _checksum_suffix(path: Path) -> str:
    return f".{digest(path)[:16]}"


Shard = tuple[pa.Table, dict]
"""A shard is some rows, and what to record about them."""


def load_or_make_shard(pieces: Checkpoints | None, number: int, make: Callable[[], Shard]) -> Shard:
    """Return the shard that an earlier attempt stored, or else make it and store it."""
    if pieces is None:
        return make()
    name = f"shard-{number}"
    stored = pieces.find(name)
    if stored is not None:
        table = pq.ParquetFile(stored).read().replace_schema_metadata()
        return table, read_record(stored)["shard"]
    table, record = make()
    pieces.store(name, lambda path: write_frame(table, path, {"shard": record}))
    return table, record
