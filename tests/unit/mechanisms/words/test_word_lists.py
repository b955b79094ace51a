"""Reading the files of word vectors from which lists are built."""

import gzip

import numpy as np
import pytest

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.words.vectors import read_vectors

WORDS = ["cat", "Dog", "caf\u00e9", "3rd", "eel"]
VECTORS = np.arange(1, 16, dtype="<f4").reshape(5, 3)
GLOVE = "".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(WORDS, VECTORS, strict=True)).encode()
BINARY = b"5 3\n" + b"".join(
    f"{w} ".encode() + v.tobytes() + b"\n" for w, v in zip(WORDS, VECTORS, strict=True)
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE + b". . . 1 2 3\n"),
        ("windows.txt", b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b" \r\n")),
        ("word2vec.vec", b"5 3\n" + GLOVE),
        ("word2vec.bin", BINARY),
        ("word2vec.bin.gz", gzip.compress(BINARY, mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_the_same_vectors(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    vectors = read_vectors(tmp_path / name)
    assert list(vectors) == ["cat", "caf\u00e9", "eel"]
    assert np.array_equal(list(vectors.values()), VECTORS[[0, 2, 4]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("short.txt", GLOVE + b"fox 1 2\n", "Line 6"),
        ("cut.bin", BINARY[:-5], "after 4 of its 5"),
        ("nan.txt", b"cat 1 nan 2\n", "NaN"),
        ("plain.txt.gz", GLOVE, "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DpsizeError, match=message):
        read_vectors(tmp_path / name)
