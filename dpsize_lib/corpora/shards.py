"""Several files as one table: those of a glob, or of a data set on the Hub."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

import pandas as pd

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.readers import read_table, text_column
from dpsize_lib.disk.globs import in_natural_order
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import named_format

_SPLITS = ("train", "test", "validation", "valid", "val", "dev")
_NO_DATA = ("dataset_info.json", "dataset_infos.json", "state.json", "config.json")


class Shards:
    def __init__(self, paths: Sequence[Path], columns: Sequence[str], form: TextFormat) -> None:
        self._paths, self._sources = paths, [read_table(path, columns, form) for path in paths]
        self._starts = [0, *accumulate(len(source.lines) for source in self._sources)]
        self.skipped_rows = sum(source.skipped_rows for source in self._sources)

    def column(self, name: str) -> pd.Series:
        parts = zip(self._sources, self._paths, strict=True)
        return pd.concat(
            [pd.Series(text_column(source.table, name, path), dtype="str") for source, path in parts],
            ignore_index=True,
        )

    def joined(self, names: Sequence[str], separator: str) -> pd.Series:
        """Each row's cells of these columns, less the empty ones."""
        rows = zip(*map(self.column, names), strict=True)
        return pd.Series([separator.join(filter(None, row)) for row in rows], dtype="str")

    def place(self, row: int) -> str:
        shard = bisect_right(self._starts, row) - 1
        return f"{self._sources[shard].place(row - self._starts[shard])} of {self._paths[shard]}"


def split_files(names: Iterable[str], split: str, repository: str) -> list[str]:
    """By the Hub's convention: the split's name stands in the path, and files that name none are `train`."""
    words = {
        name: set(re.split(r"[-._ /]|\d+", name.lower()))
        for name in names
        if named_format(Path(name)) and Path(name).name not in _NO_DATA and not name.startswith(".")
    }
    pattern = re.compile(rf"(^|[-._ /\d]){re.escape(split)}([-._ /\d])", re.IGNORECASE)
    found = [name for name in words if pattern.search(name)]
    if not found and split == "train" and all(parts.isdisjoint(_SPLITS) for parts in words.values()):
        found = list(words)
    if not found:
        raise DpsizeError(f"{repository} has no data file for the split '{split}'. Set 'split' or 'files'.")
    if len(kinds := {Path(re.sub(r"-\d{5}-of-.*|\d+(?=\.\D[^/]*$)", "*", name)) for name in found}) > 1:
        examples = " or ".join(sorted(map(str, kinds))[:3])
        raise DpsizeError(
            f"{repository} has {len(kinds)} sets of files. Set 'files' to one, such as {examples}."
        )
    return in_natural_order(found)
