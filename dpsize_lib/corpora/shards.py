"""A dataset's source as one table, whether it is one file or many."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa

from dpsize_lib.config.datasets import FileDataset, TextFormat
from dpsize_lib.corpora.placeholders import mark_removed_texts
from dpsize_lib.corpora.readers import SourceTable, check_columns, read_table, text_column
from dpsize_lib.corpora.texts import read_parallel, read_text_file
from dpsize_lib.disk.globs import is_saved_dataset
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.encoding import ungarbled
from dpsize_lib.formats.header import matches
from dpsize_lib.formats.streams import inner_suffix

_FILES_LOOKED_AT = 9


def _source_paths(settings: FileDataset) -> list[Path]:
    """Return the paths to read. The folder of a saved data set is read as one."""
    return [settings.file] if is_saved_dataset(settings.file) else settings.files


def _columns_in_files(settings: FileDataset, columns: Sequence[str]) -> list[str]:
    """Return the columns that stand in the files, and are not the names of their folders."""
    return [name for name in columns if not matches(settings.from_path or (), name)]


def _has_header(path: Path, columns: Sequence[str], form: TextFormat) -> bool:
    try:
        check_columns(path, columns, form)
    except DpsizeError:
        return False
    return True


def _describes_table(form: TextFormat) -> bool:
    """Tell whether a setting is given that only a table can have."""
    return any([form.columns, form.header_line, form.delimiter, form.escape, form.quoted is not None])


def _has_file_per_text(settings: FileDataset) -> bool:
    """Tell whether a dataset names many .txt files, says nothing of a table, and most have no header."""
    if not settings.path or settings.path.is_file() or _describes_table(settings):
        return False
    paths = _source_paths(settings)
    columns = _columns_in_files(settings, settings.needed)
    are_text_files = all(inner_suffix(path) in (".txt", ".md", "") for path in paths)
    if columns != ["text"] or not are_text_files or not paths[0].is_file():
        return False
    first_paths = paths[:_FILES_LOOKED_AT]
    with_header = sum(_has_header(path, columns, settings) for path in first_paths)
    return 2 * with_header < len(first_paths)


def _require_one_depth(paths: Sequence[Path]) -> None:
    for path in paths:
        if len(path.parts) != len(paths[0].parts):
            raise DpsizeError(
                f"'from_path' needs all files at one depth, and {paths[0]} and {path} are not. Give a glob "
                "such as folder/*/*.txt."
            )


def _with_folder_columns(source: SourceTable, path: Path, names: Sequence[str]) -> SourceTable:
    """Return a file's table with a column for each named folder above the file."""
    folders = path.absolute().parts[1:-1]
    if len(folders) < len(names):
        raise DpsizeError(f"'from_path' names {len(names)} folders, and {path} lies in {len(folders)}.")
    table = source.table
    for name, folder in zip(reversed(names), reversed(folders), strict=False):
        table = table.append_column(name, pa.repeat(folder, len(table)))
    return replace(source, table=table)


def _read_files(settings: FileDataset, paths: Sequence[Path], needed: Sequence[str]) -> list[SourceTable]:
    """Read each file as a table or as a single text, with the columns that its folders stand for."""
    if settings.from_path:
        _require_one_depth(paths)
    columns = _columns_in_files(settings, needed)
    has_file_per_text = _has_file_per_text(settings)
    sources = []
    for path in paths:
        if has_file_per_text:
            source = read_text_file(path, columns[0], settings.encoding)
        else:
            source = read_table(path, columns, settings)
        sources.append(_with_folder_columns(source, path, settings.from_path or ()))
    return sources


def check_headers(settings: FileDataset) -> None:
    """Check that each table of a dataset has the needed columns, without reading its rows."""
    if settings.lines or _has_file_per_text(settings):
        return
    for path in _source_paths(settings):
        check_columns(path, _columns_in_files(settings, settings.needed), settings)


class Shards:
    """The rows of several files as one table, which can say from where each row came."""

    def __init__(self, paths: Sequence[Path], columns: Sequence[str], form: TextFormat) -> None:
        """Read these columns from each of the tables at `paths`."""
        self._paths: list[Path] = []
        self._sources: list[SourceTable] = []
        self._first_rows: list[int] = []
        self._rows = 0
        self.skipped_rows = 0
        self.hidden_rows = 0
        self.mended_rows = 0
        self.was_garbled = False
        """Whether a column that was asked for so far had text that was encoded twice."""
        self._as_typed: Sequence[str] = getattr(form, "as_typed", None) or ()
        for path in paths:
            self._append(path, read_table(path, columns, form))

    def _append(self, path: Path, source: SourceTable) -> None:
        self._paths.append(path)
        self._sources.append(source)
        self._first_rows.append(self._rows)
        self._rows += len(source.lines)
        self.skipped_rows += source.skipped_rows
        self.hidden_rows += source.hidden_rows
        self.mended_rows += source.mended

    @classmethod
    def of(cls, settings: FileDataset, downloaded: Sequence[Path] = (), further: Sequence[str] = ()) -> Self:
        """Read the columns that a dataset needs, and any `further` ones, from its files or its download."""
        needed = list(dict.fromkeys([*settings.needed, *further]))
        paths = downloaded or _source_paths(settings)
        if settings.skip_lines and len(paths) > 1:
            raise DpsizeError(
                "'skip_lines' would leave out the same lines of several files. Delete those lines from their "
                "file, or set it to []."
            )
        shards = cls(paths=[], columns=needed, form=settings)
        if settings.lines:
            for name in needed:
                if not matches(list(settings.lines), name):
                    raise DpsizeError(f"'lines' names no file for the column '{name}'.")
            shards._append(paths[0], read_parallel(settings.lines, settings.encoding))
        else:
            for path, source in zip(paths, _read_files(settings, paths, needed), strict=True):
                shards._append(path, source)
        return shards

    def __len__(self) -> int:
        return self._rows

    def column(self, name: str) -> pd.Series:
        """Return a column of all files as text."""
        cells = []
        for source, path in zip(self._sources, self._paths, strict=True):
            cells.extend(text_column(source.table, name, path))
        if matches(self._as_typed, name):
            return pd.Series(cells, dtype="str")
        texts = list(map(ungarbled, cells))
        self.was_garbled |= texts != cells
        return pd.Series(texts, dtype="str")

    def texts(self, name: str) -> pd.Series:
        """Return a column of texts, in which a site's placeholder such as [removed] is missing."""
        texts = self.column(name)
        return texts if matches(self._as_typed, name) else texts.mask(mark_removed_texts(texts))

    def has_numbered_classes(self, name: str) -> bool:
        """Tell whether every file holds this column as numbered classes, in which -1 means none."""
        return all(matches(source.classes, name) for source in self._sources)

    def joined(self, names: Sequence[str], separator: str) -> pd.Series:
        """Return each row's cells of these columns as one text, without the empty ones and placeholders."""
        columns = [self.texts(name).fillna("") for name in names]
        texts = []
        for cells in zip(*columns, strict=True):
            texts.append(separator.join(cell for cell in cells if cell))
        return pd.Series(texts, dtype="str")

    def place(self, row: int) -> str:
        """Say where a row stands, as in "line 7 of a.csv"."""
        shard = bisect_right(self._first_rows, row) - 1
        row_in_shard = row - self._first_rows[shard]
        return f"{self._sources[shard].place(row_in_shard)} of {self._paths[shard]}"
