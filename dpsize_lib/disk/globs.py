"""Finding the files that a path stands for, which may be a glob or a folder."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from natsort import natsorted


def _mark_numbers(name: str) -> str:
    """Put a colon, which sorts where the digits do, before each number, so that a.csv precedes a2.csv."""
    return re.sub(r"\d+", r":\g<0>", name)


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Sort names with part-2 before part-10. The order of a corpus's files decides the ids of its rows."""
    # The plain sorting settles ties, as between 7 and 007.
    return natsorted(sorted(names), key=_mark_numbers)


def expanded(path: Path) -> list[Path]:
    """Return the files that match a glob, or else the path itself, whether or not it exists."""
    if path.exists():
        return [path]
    names = glob.glob(str(path), recursive=True)  # noqa: PTH207, for absolute patterns
    paths = [Path(name) for name in in_natural_order(names)]
    # Excel keeps a lock file beside a workbook that is open.
    files = [file for file in paths if file.is_file() and not file.name.startswith("~$")]
    return files or [path]


def is_saved_dataset(path: Path) -> bool:
    """Tell whether `save_to_disk` of the `datasets` library wrote this folder."""
    return (path / "state.json").is_file() or (path / "dataset_dict.json").is_file()


def source_files(path: Path) -> list[Path]:
    """Return a glob's files, or for a folder the files of its saved data set, or else its .txt files."""
    if not path.is_dir():
        return expanded(path)
    pattern = "data-*.arrow" if is_saved_dataset(path) else "*.[tT][xX][tT]"
    return expanded(Path(glob.escape(str(path)), "**", pattern))
