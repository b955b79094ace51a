"""From a path to its bytes and its text: the format, the compression and the encoding."""

import bz2
import gzip
import io
import logging
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import IO, Any

import chardet
from ftfy.badness import is_bad

from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import MAX_CHARACTERS, check_unpacked

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

logger = logging.getLogger(__name__)
_LONG_WINDOW: Any = {zstd.DecompressionParameter.window_log_max: 31}
"""Forum dumps are packed with `zstd --long=31`."""
COMPRESSIONS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, mode: zstd.open(path, mode, options=_LONG_WINDOW if mode == "rb" else None),
}
FORMATS = {
    **{".csv": "csv", ".tsv": "tsv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"},
    **{".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx"},
}
_LONGEST_LINE = 16 * MAX_CHARACTERS
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp932", "gb18030"),
]
_HEAD_START = {"Windows-1252": 0.2}
"""A few accents fit many code pages about equally well, and this one is by far the commonest."""


def _member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [n for n in archive.namelist() if not n.endswith("/") and not Path(n).name.startswith(".")]
    if len(names) != 1:
        raise DpsizeError(f"{path} holds {len(names)} files. Unpack it, and name one or a glob of them.")
    return names[0]


@contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, zstd.ZstdError) as error:
        if getattr(error, "errno", None):  # the system's complaint, and not a decompressor's
            raise
        kind = "gzip" if path.suffix.lower() == ".gz" else path.suffix.lstrip(".")
        raise DpsizeError(f"{path} is not a complete {kind} file.") from None


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in (*COMPRESSIONS, ".zip")


def named_format(name: Path) -> str | None:
    return FORMATS.get(Path(name.stem if is_compressed(name) else name).suffix.lower())


def format_of(path: Path) -> str:
    """By the name, inside any compression. Whatever has another ending is delimited text."""
    if path.is_dir():
        return "saved"
    if path.suffix.lower() == ".js":
        return "json"
    if path.suffix.lower() == ".zip":
        with _whole(path), zipfile.ZipFile(path) as archive:
            return named_format(Path(_member(archive, path))) or "csv"
    return named_format(path) or "csv"


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    with _whole(path), ExitStack() as stack:
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            try:
                member = archive.open(_member(archive, path))
            except RuntimeError:
                raise DpsizeError(
                    f"{path} is encrypted, or packed by a rare method. Unpack it first."
                ) from None
            yield stack.enter_context(member)
        else:
            yield stack.enter_context(COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb"))


def _blocks(path: Path) -> Iterator[bytes]:
    size, unpacked = path.stat().st_size, 0
    with open_bytes(path) as stream:
        while block := stream.read(2**16) + stream.readline(2**16):
            check_unpacked(unpacked := unpacked + len(block), size, path)
            yield block


def _version(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


@cache
def _check_size(path: Path, version: tuple[int, int, int]) -> None:
    """Before any parser sees the file, since unpacking alone is quick."""
    for _ in _blocks(path) if is_compressed(path) else ():
        pass


def seekable(path: Path) -> Path | IO[bytes]:
    """For the formats that are read from their end. A compressed one is unpacked in memory."""
    if not is_compressed(path):
        return path
    _check_size(path, _version(path))
    with open_bytes(path) as stream:
        return io.BytesIO(stream.read())


def _refuse_other_formats(start: bytes, path: Path) -> None:
    if start.startswith((b"PK\x03\x04", b"PAR1", b"\x1f\x8b")):
        raise DpsizeError(
            f"{path} is a workbook, an archive or Parquet, and not text. Give it its own ending, such as "
            ".xlsx, .zip, .gz or .parquet."
        )
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise DpsizeError(f"{path} is an Excel 97 or encrypted workbook. Save it as a plain .xlsx.")


@lru_cache(maxsize=64)
def _detected(sample: bytes, path: Path, stated: str | None) -> str:
    """A byte order mark, of which chardet is certain, outranks a stated encoding."""
    guesses = chardet.detect_all(sample, True, include_encodings=_ENCODINGS, prefer_superset=True)
    best = max(guesses, key=lambda one: one["confidence"] + _HEAD_START.get(one["encoding"] or "", 0))
    if stated and best["confidence"] < 1:
        return stated
    name = best["encoding"] or "utf-8"
    if name.lower().startswith("utf"):
        return name
    if name == "Windows-1252" and is_bad(sample.decode(name, "replace")):
        return "utf-8"  # it would be garbled, so the reading fails and names the line
    logger.warning(f"{path} is not UTF-8, and is read as {name}. Set 'encoding' if it is in another.")
    return name


def _encoding(path: Path, stated: str | None, whole: bool) -> str:
    """By the first lines that are more than ASCII."""
    for number, block in enumerate(_blocks(path)):
        if not number:
            _refuse_other_formats(block, path)
        if not number and b"\0" in block[:8]:  # wide characters, in which no line ends with one byte
            return _detected(block[:4096], path, stated)
        if not block.isascii():
            return _detected(b"\n".join(one for one in block.splitlines() if not one.isascii()), path, stated)
        if stated or not whole:
            break
    return stated or "utf-8"


def _first_fault(path: Path, encoding: str) -> int:
    with open_bytes(path) as raw:
        lines = enumerate(io.TextIOWrapper(raw, encoding, "replace"), start=1)
        return next((number for number, line in lines if "\N{REPLACEMENT CHARACTER}" in line), 1)


@contextmanager
def open_text(path: Path, encoding: str | None, whole: bool = True) -> Iterator[IO[str]]:
    """Unless the `whole` file is wanted, only its start is looked at."""
    if whole:
        _check_size(path, _version(path))
    found = _encoding(path, encoding, whole)
    try:
        with open_bytes(path) as raw:
            yield io.TextIOWrapper(raw, found, "strict" if whole else "replace", newline="")
    except UnicodeError:
        raise DpsizeError(
            f"Line {_first_fault(path, found)} of {path} is not {found} text. Set 'encoding' to the one that "
            "the file was saved in, such as cp1252, cp1250 or mac_roman."
        ) from None


def lines_of(stream: IO[str], path: Path) -> Iterator[str]:
    """A file with no line breaks must not fill the memory."""
    for number, line in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), ""), start=1):
        if len(line) == _LONGEST_LINE:
            raise DpsizeError(f"Line {number} of {path} is longer than {_LONGEST_LINE:,} characters.")
        yield line
