"""From a path to its bytes and its text: the format, the compression and the encoding."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any, NoReturn

import pyarrow as pa

from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import MAX_CHARACTERS

logger = logging.getLogger(__name__)
COMPRESSIONS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, mode: (
        io.BufferedReader(pa.input_stream(path, "zstd")) if mode == "rb" else pa.output_stream(path, "zstd")
    ),
}
FORMATS = {
    **{".csv": "csv", ".tsv": "tsv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"},
    **{".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx"},
}
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    **dict.fromkeys([codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE], "utf-32"),
    **dict.fromkeys([codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], "utf-16"),
}
_LONGEST_LINE = 16 * MAX_CHARACTERS
# What other encodings, and UTF-8 mixed with Windows-1252, look like when they are read as the latter.
_NOT_WESTERN = re.compile(
    rb"""[\x81\x8d\x8f\x90\x9d]
       | [\xc2\xc3][\x80-\xbf] | \xe2[\x80-\x84][\x80-\xbf] | \xf0\x9f
       | [\xc0-\xff]{4}
       | [a-z][\x83\x86-\x8c\x8e\x98\x9f\xc0-\xd6\xd8-\xde]
       | [a-z][\x82\x84\xa1-\xac\xaf-\xb3\xb5\xb6\xb8-\xbf][a-z]""",
    re.VERBOSE,
)


def _member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [n for n in archive.namelist() if not n.endswith("/") and not Path(n).name.startswith(".")]
    if len(names) != 1:
        raise DpsizeError(f"{path} holds {len(names)} files. Unpack it, and name one or a glob of them.")
    return names[0]


@contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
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


def seekable(path: Path) -> Path | IO[bytes]:
    """For the formats that are read from their end. A compressed one is unpacked in memory."""
    if not is_compressed(path):
        return path
    with open_bytes(path) as stream:
        return io.BytesIO(stream.read())


def _blocks(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        while block := stream.read(2**20):
            yield block


def _first_fault(path: Path, encoding: str) -> int | None:
    """The line at which the file stops being text in this encoding."""
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for block in _blocks(path):
            line += decoder.decode(block).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        return line + getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n")
    return None


def _refuse(path: Path, line: int | None, what: str) -> NoReturn:
    raise DpsizeError(
        f"Line {line} of {path} is not {what}. Set 'encoding' to the one that the file was saved in, such as "
        "cp1252, cp1250 or mac_roman."
    )


@cache
def _unmarked_encoding(path: Path, version: tuple[int, int, int]) -> str:
    if (line := _first_fault(path, "utf-8")) is None:
        return "utf-8"
    if any(map(_NOT_WESTERN.search, _blocks(path))):
        _refuse(path, line, "UTF-8, and the file does not look like Windows-1252 either")
    logger.warning(
        f"Line {line} of {path} is not UTF-8, so the file is read as Windows-1252. Set 'encoding' if it is "
        "in another."
    )
    return "cp1252"


def _encoding(path: Path, stated: str | None, whole: bool) -> str:
    with open_bytes(path) as stream:
        start = stream.read(2**16)
    if start.startswith((b"PK\x03\x04", b"PAR1", b"\x1f\x8b")):
        raise DpsizeError(
            f"{path} is a workbook, an archive or Parquet, and not text. Give it its own ending, such as "
            ".xlsx, .zip, .gz or .parquet."
        )
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise DpsizeError(f"{path} is an Excel 97 or encrypted workbook. Save it as a plain .xlsx.")
    if known := next((name for mark, name in _MARKS.items() if start.startswith(mark)), stated):
        return known
    for name, high_bytes in (("utf-16-le", start[1:8:2]), ("utf-16-be", start[0:8:2])):
        if high_bytes == bytes(4):
            return name
    if not whole and start.isascii():
        return "utf-8"
    status = path.stat()
    return _unmarked_encoding(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@contextmanager
def open_text(path: Path, encoding: str | None, whole: bool = True) -> Iterator[IO[str]]:
    """Unless the `whole` file is wanted, its encoding is judged by its start where that is plain."""
    found = _encoding(path, encoding, whole)
    try:
        with open_bytes(path) as raw:
            yield io.TextIOWrapper(raw, found, "strict" if whole else "replace", newline="")
    except UnicodeError:
        _refuse(path, _first_fault(path, found), f"{found} text")


def lines_of(stream: IO[str], path: Path) -> Iterator[str]:
    """A file with no line breaks must not fill the memory."""
    for number, line in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), ""), start=1):
        if len(line) == _LONGEST_LINE:
            raise DpsizeError(f"Line {number} of {path} is longer than {_LONGEST_LINE:,} characters.")
        yield line
