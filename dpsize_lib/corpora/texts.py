"""Corpora that are no tables: a file for each text, or parallel files with a value on each line."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from dpsize_lib.corpora.readers import SourceTable
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import open_text, read_lines
from dpsize_lib.limits import MAX_CHARACTERS, too_long_message


def read_text_file(path: Path, column: str, encoding: str | None) -> SourceTable:
    """Read a file as one row, with the line ends of Unix whichever system saved it, and none at its end."""
    with open_text(path, encoding) as stream:
        text = stream.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise DpsizeError(too_long_message(str(path)))
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
    return SourceTable(pa.table({column: pa.array([text], pa.large_string())}), [1], "line")


def _read_values(path: Path, encoding: str | None) -> list[str]:
    """Return a file's lines without their ends."""
    with open_text(path, encoding) as stream:
        values = [line.rstrip("\r\n") for line in read_lines(stream, path)]
    for number, value in enumerate(values, start=1):
        if len(value) > MAX_CHARACTERS:
            raise DpsizeError(too_long_message(f"line {number} of {path}"))
    return values


def _last_filled_line(values: list[str]) -> int:
    """Return the number of the last line that is not empty, or 0."""
    return max((number for number, value in enumerate(values, start=1) if value), default=0)


def read_parallel(files: Mapping[str, Path], encoding: str | None) -> SourceTable:
    """Read one file for each column. Blank lines count as rows, except at the end of all files."""
    columns = {name: _read_values(path, encoding) for name, path in files.items()}
    rows = max(map(_last_filled_line, columns.values()), default=0)
    if any(len(values) < rows for values in columns.values()):
        counts = ", ".join(f"{files[name]} has {len(values):,}" for name, values in columns.items())
        raise DpsizeError(f"Parallel files need equally many lines, but {counts}.")
    table = pa.table({name: pa.array(values[:rows], pa.large_string()) for name, values in columns.items()})
    return SourceTable(table, range(1, rows + 1), "line")
