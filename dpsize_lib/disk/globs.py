"""Paths that may be globs."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path


def in_natural_order(names: Iterable[str]) -> list[str]:
    """part-2 before part-10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda found: found[0].zfill(20), name), name))


def expanded(path: Path) -> list[Path]:
    """The files that match, or else the path itself, whether or not it exists."""
    if path.exists():
        return [path]
    found = in_natural_order(glob.glob(str(path), recursive=True))  # noqa: PTH207, for absolute patterns
    # Excel keeps a lock file beside a workbook that is open.
    return [file for file in map(Path, found) if file.is_file() and not file.name.startswith("~$")] or [path]


def is_saved_dataset(path: Path) -> bool:
    """Whether `save_to_disk` of the `datasets` library wrote this folder."""
    return any((path / name).is_file() for name in ("state.json", "dataset_dict.json"))


def contents(path: Path) -> list[Path]:
    """Like `expanded`, and for a folder the files of its saved data set, or else its .txt files."""
    if not path.is_dir():
        return expanded(path)
    return expanded(
        Path(glob.escape(str(path)), "**", "data-*.arrow" if is_saved_dataset(path) else "*.[tT][xX][tT]")
    )
