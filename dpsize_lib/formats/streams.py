"""Opening a user's file as bytes or as text, whatever it is compressed with."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.encoding import detect_encoding, take_sample
from dpsize_lib.limits import MAX_CHARACTERS, check_unpacked

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BYTE_ORDER_MARK = "\ufeff"
FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".dta": "stata",
    ".sav": "spss",
    ".zsav": "spss",
}
_BLOCK_BYTES = 2**16
_LONGEST_LINE = 16 * MAX_CHARACTERS


def _open_zstd(path: Path, mode: Any) -> Any:
    """Open a Zstandard file. Reading allows a long window, as forum dumps are packed with `--long=31`."""
    if mode == "rb":
        return zstd.open(path, mode, options={zstd.DecompressionParameter.window_log_max: 31})
    return zstd.open(path, mode)


COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in (*COMPRESSIONS, ".zip")


def inner_suffix(path: Path) -> str:
    """Return a name's ending in lower case, inside any compression: .csv for a.CSV.gz."""
    if is_compressed(path):
        path = Path(path.stem)
    return path.suffix.lower()


def named_format(name: Path) -> str | None:
    """Return the format that a name's ending stands for, or None if the ending is unknown."""
    return FORMATS.get(inner_suffix(name))


def format_of(path: Path) -> str:
    """Return the format in which to read a path. Whatever has an unknown ending is delimited text."""
    if path.is_dir():
        return "saved"
    if path.suffix.lower() == ".js":
        return "json"
    if path.suffix.lower() == ".zip":
        with _reporting_damage(path), zipfile.ZipFile(path) as archive:
            return named_format(Path(_only_member(archive, path))) or "csv"
    return named_format(path) or "csv"


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    """Turn a decompressor's error into a sentence for the user."""
    try:
        yield
    except (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, zstd.ZstdError) as error:
        if getattr(error, "errno", None):  # the system's complaint, and not a decompressor's
            raise
        compression = "gzip" if path.suffix.lower() == ".gz" else path.suffix.lstrip(".")
        raise DpsizeError(f"{path} is not a complete {compression} file.") from None


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    """Return the name of the one file in an archive. Folders and hidden files do not count."""
    files = [name for name in archive.namelist() if not name.endswith("/")]
    visible = [name for name in files if not Path(name).name.startswith(".")]
    if len(visible) != 1:
        raise DpsizeError(f"{path} holds {len(visible)} files. Unpack it, and name one or a glob of them.")
    return visible[0]


def _open_only_member(archive: zipfile.ZipFile, path: Path) -> IO[bytes]:
    try:
        return archive.open(_only_member(archive, path))
    except RuntimeError:
        raise DpsizeError(f"{path} is encrypted, or packed by a rare method. Unpack it first.") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading its unpacked bytes."""
    suffix = path.suffix.lower()
    with _reporting_damage(path):
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive, _open_only_member(archive, path) as stream:
                yield stream
        else:
            open_file = COMPRESSIONS.get(suffix, open)
            with open_file(path, "rb") as stream:
                yield stream


def _read_blocks(path: Path) -> Generator[bytes, None, None]:
    """Yield the unpacked bytes in blocks that end with a line, unless that line is very long."""
    packed_bytes = path.stat().st_size
    unpacked_bytes = 0
    with open_bytes(path) as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
            unpacked_bytes += len(block)
            check_unpacked(unpacked_bytes, packed_bytes, path)
            yield block


class _FileVersion(NamedTuple):
    """What tells one content of a path from another."""

    path: Path
    inode: int
    modified: int
    size: int


@cache
def _unpack_once(version: _FileVersion) -> None:
    """Read through a file, which fails if it unpacks to too much."""
    for _ in _read_blocks(version.path):
        pass


def _check_unpacked_size(path: Path) -> None:
    """Refuse a file that unpacks to too much before any parser sees it, since unpacking alone is quick."""
    if is_compressed(path):
        status = path.stat()
        _unpack_once(_FileVersion(path, status.st_ino, status.st_mtime_ns, status.st_size))


def seekable(path: Path) -> Path | IO[bytes]:
    """Return a source for the formats that are read from their end. A compressed one goes into memory."""
    if not is_compressed(path):
        return path
    _check_unpacked_size(path)
    with open_bytes(path) as stream:
        return io.BytesIO(stream.read())


def _refuse_binary_formats(start: bytes, path: Path) -> None:
    if start.startswith((b"PK\x03\x04", b"PAR1", b"\x1f\x8b")):
        raise DpsizeError(
            f"{path} is a workbook, an archive or Parquet, and not text. Give it its own ending, such as "
            ".xlsx, .zip, .gz or .parquet."
        )
    if start.startswith((b"<stata_dta>", b"$FL2@", b"$FL3@")):
        raise DpsizeError(f"{path} is a Stata or SPSS file. Give it its own ending, which is .dta or .sav.")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise DpsizeError(f"{path} is an Excel 97 or encrypted workbook. Save it as a plain .xlsx.")


def _first_undecodable_line(path: Path, encoding: str) -> int:
    with open_bytes(path) as raw:
        for number, line in enumerate(io.TextIOWrapper(raw, encoding, "replace"), start=1):
            if "\N{REPLACEMENT CHARACTER}" in line:
                return number
    return 1


@contextmanager
def open_text(path: Path, encoding: str | None, whole: bool = True) -> Iterator[IO[str]]:
    """Open a file as text, in the given encoding or else in the detected one.

    With `whole` false the caller wants only the first lines. A large file is then not read through, and
    bytes that cannot be decoded are no error.
    """
    if whole:
        _check_unpacked_size(path)
    blocks = _read_blocks(path)
    start = next(blocks, b"")
    _refuse_binary_formats(start, path)
    if not encoding:
        further_blocks = blocks if whole or not start.isascii() else iter(())
        encoding = detect_encoding(take_sample(chain([start], further_blocks)), path)
    blocks.close()
    try:
        with open_bytes(path) as raw:
            stream = io.TextIOWrapper(raw, encoding, "strict" if whole else "replace", newline="")
            if stream.read(1) != BYTE_ORDER_MARK:
                stream.seek(0)
            yield stream
    except UnicodeError:
        line = _first_undecodable_line(path, encoding)
        raise DpsizeError(
            f"Line {line} of {path} is not {encoding} text. Set 'encoding' to the one that the file was "
            "saved in, such as cp1252, cp1250 or mac_roman."
        ) from None


def read_lines(stream: IO[str], path: Path) -> Iterator[str]:
    """Yield a stream's lines, up to a length, since a file with no line breaks must not fill the memory."""
    number = 0
    while line := stream.readline(_LONGEST_LINE):
        number += 1
        if len(line) == _LONGEST_LINE:
            raise DpsizeError(f"Line {number} of {path} is longer than {_LONGEST_LINE:,} characters.")
        yield line
