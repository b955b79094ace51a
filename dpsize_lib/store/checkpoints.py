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


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._stored: dict[str, list[Path]] = {}
        for path in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime_ns):
            if path.name.startswith("."):  # was being written
                remove(path)
            else:
                self._stored.setdefault(path.stem, []).append(path)
        self._saved = time.monotonic()

    def find(self, name: str) -> Path | None:
        """The newest whole piece of this name."""
        while stored := self._stored.get(name):
            if stored[-1].suffix == f".{digest(stored[-1])[:16]}":
                return stored[-1]
            logger.warning(f"The stored {name} is damaged, and is made again.")
            remove(stored.pop())
        return None

    def store(self, name: str, write: Callable[[Path], object]) -> Path:
        """Keep the file or folder that `write` makes, in place of earlier pieces of this name."""
        fresh = self.folder / f".{name}"
        with atomic_path(fresh) as scratch:
            write(scratch)
        path = self.folder / f"{name}.{digest(fresh)[:16]}"
        remove(fresh) if path.exists() else fresh.replace(path)
        for older in set(self._stored.get(name, ())) - {path}:
            remove(older)
        self._stored[name], self._saved = [path], time.monotonic()
        return path

    def checkpoint_due(self) -> bool:
        return time.monotonic() - self._saved >= float(os.getenv("DPSIZE_CHECKPOINT_SECONDS", "600"))


Shard = tuple[pa.Table, dict]
"""Rows, and what to record about them."""


def shard(pieces: Checkpoints | None, number: int, make: Callable[[], Shard]) -> Shard:
    """A shard from an earlier attempt, or else a new one, which is stored."""
    name = f"shard-{number}"
    if pieces and (path := pieces.find(name)):
        return pq.ParquetFile(path).read().replace_schema_metadata(), read_record(path)["shard"]
    table, record = make()
    if pieces:
        pieces.store(name, lambda path: write_frame(table, path, {"shard": record}))
    return table, record
