"""Reading word vectors in the GloVe and word2vec formats."""

import gzip
import unicodedata
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from dpsize_lib.errors import DpsizeError

Entry = tuple[bytes, np.ndarray]


def _header(line: bytes) -> tuple[int, int] | None:
    fields = line.split()
    return (int(fields[0]), int(fields[1])) if len(fields) == 2 and all(map(bytes.isdigit, fields)) else None


def _binary_entries(stream: BufferedIOBase, path: Path) -> Iterator[Entry]:
    if not (header := _header(stream.readline(100))):
        raise DpsizeError(
            f"{path} does not start with the word count and dimension of a word2vec file. Of fastText's two "
            "files, take the .vec."
        )
    count, dimension = header
    for number in range(count):
        word = bytearray()
        while (byte := stream.read(1)) not in (b" ", b""):
            word += byte
        if len(values := stream.read(4 * dimension)) < 4 * dimension:
            raise DpsizeError(f"{path} ends after {number} of its {count} vectors.")
        yield bytes(word.strip()), np.frombuffer(values, dtype="<f4")


def _text_entries(stream: BufferedIOBase, path: Path) -> Iterator[Entry]:
    dimension = 0
    for number, line in enumerate(stream, start=1):
        line = line.removeprefix(b"\xef\xbb\xbf")
        if not (fields := line.split()):
            continue
        if not dimension and (header := _header(line)):
            dimension = header[1]
            continue
        dimension = dimension or len(fields) - 1
        try:
            if not 0 < dimension < len(fields):
                raise ValueError
            # Counted from the right: a few tokens in glove.840B hold spaces.
            yield b" ".join(fields[:-dimension]), np.array(fields[-dimension:], dtype=np.float32)
        except ValueError:
            raise DpsizeError(
                f"Line {number} of {path} is not a word followed by {dimension or 'its'} numbers. "
                "Text files must be UTF-8, and binary files must be named .bin or .bin.gz."
            ) from None


def is_vector_file(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith((".vec", ".txt", ".bin"))


def read_vectors(path: Path, most: int | None = None, fold_case: bool = False) -> dict[str, np.ndarray]:
    """The lower-case alphabetic words of a file, in its order. 1-Diffractor never meets any others.

    With `fold_case`, a word has the vector of its first spelling in any case, as German nouns need.
    """
    vectors: dict[str, np.ndarray] = {}
    entries = _binary_entries if path.name.endswith((".bin", ".bin.gz")) else _text_entries
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            for raw, vector in entries(stream, path):
                word = raw.decode("utf-8", errors="replace")
                word = unicodedata.normalize("NFKC", word).lower() if fold_case else word
                if word.isalpha() and word == word.lower() and vector.any():
                    if not np.isfinite(vector).all():
                        raise DpsizeError(f"The vector of '{word}' in {path} holds NaN or infinite values.")
                    vectors.setdefault(word, vector)
                    if len(vectors) == most:
                        break
    except (EOFError, gzip.BadGzipFile):
        raise DpsizeError(f"{path} is not a complete gzip file.") from None
    return vectors
