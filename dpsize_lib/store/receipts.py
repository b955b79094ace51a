"""Receipts, each of which says what one finished job was made from and what it wrote.

A receipt outlives its job's outputs, so that files can be deleted to make room. It names files relative to
the results folder, so that the folder can be moved.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from dpsize_lib.disk.atomic import write_text
from dpsize_lib.disk.checksums import fingerprint, visible_files
from dpsize_lib.store.paths import RECEIPTS


def _size_and_time(path: Path) -> tuple[int, int]:
    """Return the bytes of a file or folder, and the nanosecond in which it was last written."""
    files = visible_files(path).values() if path.is_dir() else [path]
    statuses = [file.stat() for file in files]
    size = sum(status.st_size for status in statuses)
    return size, max((status.st_mtime_ns for status in statuses), default=0)


class WrittenFile(NamedTuple):
    """An output as its job left it."""

    size: int
    modified_ns: int
    checksum: str

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(*_size_and_time(path), fingerprint(path))

    def is_still(self, path: Path) -> bool:
        """Tell whether the path still has this content. It is read only if it was touched or copied."""
        size, modified_ns = _size_and_time(path)
        if size != self.size:
            return False
        return modified_ns == self.modified_ns or fingerprint(path) == self.checksum


@dataclass(frozen=True)
class Receipt:
    """What a job was given and what it wrote. Files go by the names that `stored_name` gives them."""

    settings: dict[str, Any]
    sources: dict[str, str]
    inputs: dict[str, str]
    """The checksum of each input, as the job read it."""
    outputs: dict[str, WrittenFile]


def stored_name(path: Path | str, folder: Path) -> str:
    """Return the name of a file in the receipts of a results folder."""
    path = Path(path)
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name


def receipt_path(first_output: Path | str, folder: Path) -> Path:
    """Return where the receipt of the job with this first output lies."""
    return folder / RECEIPTS / f"{stored_name(first_output, folder)}.json"


def read_receipt(first_output: Path | str, folder: Path) -> Receipt | None:
    """Return a job's receipt, or None if it is missing or damaged."""
    try:
        content = json.loads(receipt_path(first_output, folder).read_bytes())
        outputs = {name: WrittenFile(*values) for name, values in content["outputs"].items()}
        return Receipt(content["settings"], content["sources"], content["inputs"], outputs)
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None


def write_receipt(receipt: Receipt, first_output: Path | str, folder: Path) -> None:
    write_text(json.dumps(asdict(receipt)), receipt_path(first_output, folder))


def input_checksums(inputs: Iterable[Path], folder: Path) -> dict[str, str]:
    """Return a receipt's `inputs` for these files as they are now."""
    return {stored_name(path, folder): fingerprint(path) for path in inputs}


def written_files(outputs: Iterable[Path], folder: Path) -> dict[str, WrittenFile]:
    """Return a receipt's `outputs` for these files as they are now."""
    return {stored_name(path, folder): WrittenFile.of(path) for path in outputs}
