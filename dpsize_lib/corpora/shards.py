"""A dataset's source as one table, whether it is one file or many."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import pandas as pd
import pyarrow as pa

from dpsize_lib.config.datasets import FileDataset, TextFormat
from dpsize_lib.corpora.readers import SourceTable, check_columns, read_table, text_column
from dpsize_lib.corpora.texts import read_parallel, read_text_file
from dpsize_lib.disk.globs import is_saved_dataset
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import matches
from dpsize_lib.formats.streams import is_compressed

_FILES_LOOKED_AT = 9


def _table_paths(settings: FileDataset) -> list[Path]:
    return [settings.file] if is_saved_dataset(settings.file) else settings.files


def _in_files(settings: FileDataset, columns: Sequence[str]) -> list[str]:
    return [name for name in columns if not matches(settings.from_path or (), name)]


def _has_header(path: Path, columns: Sequence[str], form: TextFormat) -> bool:
    with suppress(DpsizeError):
        return bool(check_columns(path, columns, form))
    return False


def has_file_per_text(settings: FileDataset) -> bool:
    """Whether it names many .txt files, says nothing of a table in them, and most have no header."""
    of_tables = settings.columns, settings.header_line, settings.delimiter, settings.escape
    if not settings.path or settings.path.is_file() or any(of_tables) or settings.quoted is not None:
        return False
    paths, wanted = _table_paths(settings), _in_files(settings, settings.needed)
    endings = {Path(path.stem if is_compressed(path) else path).suffix.lower() for path in paths}
    if wanted != ["text"] or not endings <= {".txt", ".md", ""} or not paths[0].is_file():
        return False
    headers = [_has_header(path, wanted, settings) for path in paths[:_FILES_LOOKED_AT]]
    return 2 * sum(headers) < len(headers)


def _with_folders(source: SourceTable, path: Path, names: Sequence[str]) -> SourceTable:
    folders, table = path.absolute().parts[1:-1], source.table
    if len(folders) < len(names):
        raise DpsizeError(f"'from_path' names {len(names)} folders, and {path} lies in {len(folders)}.")
    for name, folder in zip(reversed(names), reversed(folders), strict=False):
        table = table.append_column(name, pa.repeat(folder, len(table)))
    return replace(source, table=table)


def check_headers(settings: FileDataset) -> None:
    """All that can be checked without reading the rows."""
    if not (settings.lines or has_file_per_text(settings)):
        for path in _table_paths(settings):
            check_columns(path, _in_files(settings, settings.needed), settings)


class Shards:
    def __init__(self, paths: Sequence[Path], columns: Sequence[str], form: TextFormat) -> None:
        self._hold(paths, [read_table(path, columns, form) for path in paths])

    def _hold(self, paths: Sequence[Path], sources: Sequence[SourceTable]) -> Self:
        self._paths, self._sources = paths, sources
        self._starts = [0, *accumulate(len(source.lines) for source in sources)]
        self.skipped_rows = sum(source.skipped_rows for source in sources)
        self.mended_rows = sum(source.mended for source in sources)
        return self

    @classmethod
    def of(cls, settings: FileDataset, downloaded: Sequence[Path] = (), further: Sequence[str] = ()) -> Self:
        """With the columns that the dataset needs, and any `further` ones."""
        needed = list(dict.fromkeys([*settings.needed, *further]))
        empty, paths = cls([], [], settings), downloaded or _table_paths(settings)
        if settings.lines:
            if missing := [name for name in needed if not matches(list(settings.lines), name)]:
                raise DpsizeError(f"'lines' names no file for the column '{missing[0]}'.")
            return empty._hold(paths[:1], [read_parallel(settings.lines, settings.encoding)])
        if settings.from_path and (odd := [path for path in paths if len(path.parts) != len(paths[0].parts)]):
            raise DpsizeError(
                f"'from_path' needs all files at one depth, and {paths[0]} and {odd[0]} are not. Give a glob "
                "such as folder/*/*.txt."
            )
        wanted, per_text = _in_files(settings, needed), has_file_per_text(settings)
        sources = (
            read_text_file(path, wanted[0], settings.encoding)
            if per_text
            else read_table(path, wanted, settings)
            for path in paths
        )
        named = zip(sources, paths, strict=True)
        return empty._hold(paths, [_with_folders(*one, settings.from_path or ()) for one in named])

    def __len__(self) -> int:
        return self._starts[-1]

    def column(self, name: str) -> pd.Series:
        parts = zip(self._sources, self._paths, strict=True)
        cells = chain.from_iterable(text_column(source.table, name, path) for source, path in parts)
        return pd.Series(list(cells), dtype="str")

    def has_numbered_classes(self, name: str) -> bool:
        return all(matches(source.classes, name) for source in self._sources)

    def joined(self, names: Sequence[str], separator: str) -> pd.Series:
        """Each row's cells of these columns, less the empty ones."""
        rows = zip(*map(self.column, names), strict=True)
        return pd.Series([separator.join(filter(None, row)) for row in rows], dtype="str")

    def place(self, row: int) -> str:
        shard = bisect_right(self._starts, row) - 1
        return f"{self._sources[shard].place(row - self._starts[shard])} of {self._paths[shard]}"


def split_files(names: Iterable[str], split: str, repository: str) -> list[str]:
    """Those of these names that the `datasets` library takes for a split."""
    from datasets.data_files import DataFilesDict, EmptyDatasetError, get_data_patterns

    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
        try:
            found = DataFilesDict.from_patterns(get_data_patterns(str(folder)), str(folder))[split]
        except (EmptyDatasetError, KeyError):
            raise DpsizeError(f"{repository} has no data file for the split '{split}'.") from None
    return [Path(path).relative_to(folder).as_posix() for path in found]
