"""Reading word vectors in the GloVe and word2vec formats."""

import gzip
import unicodedata
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dpsize_lib.errors import DpsizeError

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class _Header(NamedTuple):
    """The first line of a word2vec file. A GloVe file has none."""

    word_count: int
    dimension: int


def is_vector_file(name: str) -> bool:
    """Return whether a file's name ends like that of a file of word vectors."""
    return name.lower().removesuffix(".gz").endswith((".vec", ".txt", ".bin"))


def read_vectors(path: Path, most: int | None = None, fold_case: bool = False) -> dict[str, np.ndarray]:
    """Return the vectors of up to `most` lower-case alphabetic words, in the file's order.

    The word-level mechanisms never meet any other words. With `fold_case`, a word has the vector of its first
    spelling in any case, as German nouns need.
    """
    vector_of: dict[str, np.ndarray] = {}
    is_binary = path.name.endswith((".bin", ".bin.gz"))
    read_entries = _read_binary_entries if is_binary else _read_text_entries
    try:
        with _open_bytes(path) as stream:
            for encoded_word, vector in read_entries(stream, path):
                word = encoded_word.decode("utf-8", errors="replace")
                if fold_case:
                    word = unicodedata.normalize("NFKC", word).lower()
                if not word.isalpha() or word != word.lower() or not vector.any():
                    continue
                if not np.isfinite(vector).all():
                    raise DpsizeError(f"The vector of '{word}' in {path} holds NaN or infinite values.")
                vector_of.setdefault(word, vector)
                if len(vector_of) == most:
                    break
    except (EOFError, gzip.BadGzipFile):
        raise DpsizeError(f"{path} is not a complete gzip file.") from None
    return vector_of


def _open_bytes(path: Path) -> BufferedIOBase:
    if path.suffix == ".gz":
        return gzip.open(path)
    return path.open("rb")


def _parse_header(line: bytes) -> _Header | None:
    """Return the header, if the line holds exactly two whole numbers."""
    fields = line.split()
    if len(fields) == 2 and fields[0].isdigit() and fields[1].isdigit():
        return _Header(word_count=int(fields[0]), dimension=int(fields[1]))
    return None


def _read_binary_entries(stream: BufferedIOBase, path: Path) -> Iterator[tuple[bytes, np.ndarray]]:
    """Yield each word and its vector from a binary word2vec file."""
    header = _parse_header(stream.readline(100))
    if header is None:
        raise DpsizeError(
            f"{path} does not start with the word count and dimension of a word2vec file. Of fastText's two "
            "files, take the .vec."
        )
    vector_bytes = 4 * header.dimension
    for number in range(header.word_count):
        word = bytearray()
        while (byte := stream.read(1)) not in (b" ", b""):
            word += byte
        values = stream.read(vector_bytes)
        if len(values) < vector_bytes:
            raise DpsizeError(f"{path} ends after {number} of its {header.word_count} vectors.")
        yield bytes(word.strip()), np.frombuffer(values, dtype="<f4")


def _read_text_entries(stream: BufferedIOBase, path: Path) -> Iterator[tuple[bytes, np.ndarray]]:
    """Yield each word and its vector from a text file. The header or the first entry sets the dimension."""
    dimension = 0
    for line_number, raw_line in enumerate(stream, start=1):
        line = raw_line.removeprefix(_BYTE_ORDER_MARK)
        fields = line.split()
        if not fields:
            continue
        if dimension == 0:
            header = _parse_header(line)
            if header is not None:
                dimension = header.dimension
                continue
            dimension = len(fields) - 1
        try:
            entry = _parse_entry(fields, dimension)
        except ValueError:
            raise DpsizeError(
                f"Line {line_number} of {path} is not a word followed by {dimension or 'its'} numbers. "
                "Text files must be UTF-8, and binary files must be named .bin or .bin.gz."
            ) from None
        yield entry


def _parse_entry(fields: list[bytes], dimension: int) -> tuple[bytes, np.ndarray]:
    """Return the word and the vector in a line's fields, or raise a ValueError."""
    if not 0 < dimension < len(fields):
        raise ValueError("too few fields")
    # The numbers are counted from the right, since a few tokens in glove.840B hold spaces.
    word = b" ".join(fields[:-dimension])
    return word, np.array(fields[-dimension:], dtype=np.float32)
