"""Streaming the records of raw corpus files, and accounting for each one that is left out."""

import gzip
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.parallel import parallel_map
from dpsize_lib.corpora.readers import check_columns, find_column, open_parquet
from dpsize_lib.errors import DpsizeError
from dpsize_lib.runtime.progress import Progress

T = TypeVar("T")
_PLACES_KEPT = 1000


@dataclass
class Tally:
    """What became of the records that are not in the dataset."""

    dropped: Counter[str] = field(default_factory=Counter)
    malformed_at: list[str] = field(default_factory=list)
    """Where the first thousand malformed records are."""

    def malformed(self, path: Path, unit: str, number: int) -> None:
        self.dropped["malformed"] += 1
        if len(self.malformed_at) < _PLACES_KEPT:
            self.malformed_at.append(f"{path.name} {unit} {number}")

    def check(self, records: int, limit: float) -> None:
        if (count := self.dropped["malformed"]) > limit * records:
            raise DpsizeError(
                f"{count:,} of {records:,} records are malformed, above the share of {limit:g} that "
                f"'max_malformed' allows. The first are at {', '.join(self.malformed_at[:5])}."
            )


def _member(names: Iterable[str], endings: tuple[str, ...], path: Path) -> str:
    for name in names:
        if name.endswith(endings) and not Path(name).name.startswith("._"):  # macOS adds a twin of each file
            return name
    raise DpsizeError(f"{path} holds no file that ends in {' or '.join(endings)}.")


def raw_lines(path: Path, members: tuple[str, ...] = ()) -> Iterator[tuple[int, bytes]]:
    """The numbered, non-blank lines of a file, or of one of `members` in a zip, a tar or a tar in a zip."""
    try:
        with ExitStack() as stack:
            name = path.name
            stream: IO[bytes] | gzip.GzipFile = stack.enter_context(path.open("rb"))
            if name.endswith(".zip"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                name = _member(archive.namelist(), (*members, ".tar"), path)
                stream = stack.enter_context(archive.open(name))
            if name.endswith((".tar", ".tar.gz", ".tgz")):
                # Read as a stream, whose compression is found from its content: Yelp's .tar is gzipped.
                tar = stack.enter_context(tarfile.open(fileobj=stream, mode="r|*"))
                _member((entry.name for entry in tar if entry.isfile()), members, path)
                stream = tar.extractfile(tar.members[-1])  # type: ignore[attr-defined,assignment]
            elif name.endswith(".gz"):
                stream = gzip.GzipFile(fileobj=stream)
            for number, line in enumerate(stream, start=1):
                if not line.isspace():
                    yield number, line
    except (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        raise DpsizeError(f"The archive {path} is damaged or incomplete. Download it again.") from None


def _attempt(parse: Callable[[str], T], numbered: tuple[int, bytes]) -> tuple[int, T | None]:
    try:
        return numbered[0], parse(numbered[1].decode("utf-8-sig").rstrip("\r\n"))
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError):
        return numbered[0], None


def parsed_lines(
    lines: Iterable[tuple[int, bytes]],
    path: Path,
    parse: Callable[[str], T],
    tally: Tally,
    limit: float,
    workers: int,
) -> Iterator[tuple[int, T]]:
    """Each line's number and what `parse` makes of it. A line on which it raises is malformed."""
    progress = Progress(None, "lines")
    for number, record in parallel_map(partial(_attempt, parse), lines, workers):
        progress.advance()
        if record is None:
            tally.malformed(path, "line", number)
        else:
            yield number, record
    tally.check(progress.done, limit)


def parquet_batches(path: Path, columns: Sequence[str]) -> Iterator[Any]:
    """Record batches with just these columns, in this order."""
    header = check_columns(path, columns, TextFormat())
    names = [header[find_column(header, name, path)] for name in columns]
    with open_parquet(path) as file:
        for batch in file.iter_batches(columns=names):
            yield batch.select(names)


def parsed_rows(
    paths: Sequence[Path], columns: Sequence[str], parse: Callable[..., T], tally: Tally, limit: float
) -> Iterator[tuple[int, T]]:
    """Like `parsed_lines` for Parquet shards, with rows numbered through all of them."""
    total = 0
    for path in paths:
        batches = parquet_batches(path, columns)
        rows = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
        for number, row in enumerate(rows, start=1):
            total += 1
            try:
                yield total, parse(*row)
            except (ValueError, LookupError, TypeError):
                tally.malformed(path, "row", number)
    tally.check(total, limit)


def text_of(value: object) -> str:
    """A record's text. Raises for any other type, and for lone surrogates, which cannot be stored."""
    if not isinstance(value, str):
        raise TypeError
    value.encode()
    return value
