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
from typing import IO, TypeVar

import pyarrow as pa

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.parallel import parallel_map
from dpsize_lib.corpora.readers import check_columns
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import find_column
from dpsize_lib.formats.parquet import open_parquet
from dpsize_lib.runtime.progress import Progress

T = TypeVar("T")
_PLACES_KEPT = 1000


@dataclass
class Omissions:
    """What became of the records that are not in the dataset."""

    dropped: Counter[str] = field(default_factory=Counter)
    """How many records were left out for each reason."""
    malformed_at: list[str] = field(default_factory=list)
    """Where the first thousand malformed records are."""

    def add_malformed(self, path: Path, unit: str, number: int) -> None:
        self.dropped["malformed"] += 1
        if len(self.malformed_at) < _PLACES_KEPT:
            self.malformed_at.append(f"{path.name} {unit} {number}")

    def check_malformed(self, records: int, max_share: float) -> None:
        """Fail if more than this share of all records is malformed."""
        count = self.dropped["malformed"]
        if count > max_share * records:
            raise DpsizeError(
                f"{count:,} of {records:,} records are malformed, above the share of {max_share:g} that "
                f"'max_malformed' allows. The first are at {', '.join(self.malformed_at[:5])}."
            )


def _find_member(names: Iterable[str], endings: tuple[str, ...], path: Path) -> str:
    """Return the first name in an archive that has one of these endings, and look no further."""
    for name in names:
        if name.endswith(endings) and not Path(name).name.startswith("._"):  # macOS adds a twin of each file
            return name
    raise DpsizeError(f"{path} holds no file that ends in {' or '.join(endings)}.")


def _open_raw(path: Path, members: tuple[str, ...], stack: ExitStack) -> Iterable[bytes]:
    """Open a file, or one of `members` in a zip, a tar or a tar in a zip. The stack closes them."""
    name = path.name
    stream: IO[bytes] = stack.enter_context(path.open("rb"))
    if name.endswith(".zip"):
        archive = stack.enter_context(zipfile.ZipFile(stream))
        name = _find_member(archive.namelist(), (*members, ".tar"), path)
        stream = stack.enter_context(archive.open(name))
    if name.endswith((".tar", ".tar.gz", ".tgz")):
        # Read as a stream, whose compression is found from its content: Yelp's .tar is gzipped.
        tar = stack.enter_context(tarfile.open(fileobj=stream, mode="r|*"))  # noqa: SIM115
        # The search stops at the member, which is then the last one that the stream has reached.
        _find_member((entry.name for entry in tar if entry.isfile()), members, path)
        return tar.extractfile(tar.members[-1])  # type: ignore[attr-defined,return-value]
    if name.endswith(".gz"):
        return gzip.GzipFile(fileobj=stream)
    return stream


def read_raw_lines(path: Path, members: tuple[str, ...] = ()) -> Iterator[tuple[int, bytes]]:
    """Yield the numbered, non-blank lines of a file, or of one of `members` if it is an archive."""
    try:
        with ExitStack() as stack:
            for number, line in enumerate(_open_raw(path, members, stack), start=1):
                if not line.isspace():
                    yield number, line
    except (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        raise DpsizeError(f"The archive {path} is damaged or incomplete. Download it again.") from None


def _try_to_parse(parse: Callable[[str], T], numbered_line: tuple[int, bytes]) -> tuple[int, T | None]:
    """Return a line's number and its record, which is None if the line is malformed."""
    number, line = numbered_line
    try:
        return number, parse(line.decode("utf-8-sig").rstrip("\r\n"))
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError):
        return number, None


def parse_lines(
    lines: Iterable[tuple[int, bytes]],
    path: Path,
    parse: Callable[[str], T],
    omissions: Omissions,
    max_share: float,
    workers: int,
) -> Iterator[tuple[int, T]]:
    """Yield each line's number and what `parse` makes of it. A line on which it raises is malformed."""
    progress = Progress(None, "lines")
    for number, record in parallel_map(partial(_try_to_parse, parse), lines, workers):
        progress.advance()
        if record is None:
            omissions.add_malformed(path, "line", number)
        else:
            yield number, record
    omissions.check_malformed(progress.done, max_share)


def read_parquet_batches(path: Path, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """Yield a Parquet file's batches with just these columns, in this order."""
    header = check_columns(path, columns, TextFormat())
    names = [header[find_column(header, name, path)] for name in columns]
    with open_parquet(path) as file:
        for batch in file.iter_batches(columns=names):
            yield batch.select(names)


def _read_parquet_rows(path: Path, columns: Sequence[str]) -> Iterator[tuple[object, ...]]:
    for batch in read_parquet_batches(path, columns):
        yield from zip(*batch.to_pydict().values(), strict=True)


def parse_rows(
    paths: Sequence[Path],
    columns: Sequence[str],
    parse: Callable[..., T],
    omissions: Omissions,
    max_share: float,
) -> Iterator[tuple[int, T]]:
    """Yield each row's number, counted through all Parquet shards, and what `parse` makes of its cells."""
    total = 0
    for path in paths:
        for number, row in enumerate(_read_parquet_rows(path, columns), start=1):
            total += 1
            try:
                yield total, parse(*row)
            except (ValueError, LookupError, TypeError):
                omissions.add_malformed(path, "row", number)
    omissions.check_malformed(total, max_share)


def require_text(value: object) -> str:
    """Return a record's text. Raise for any other type, and for lone surrogates, which cannot be stored."""
    if not isinstance(value, str):
        raise TypeError
    value.encode()
    return value
