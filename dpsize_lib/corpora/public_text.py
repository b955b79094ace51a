"""Public text that a mechanism builds on, and the check that it is not the corpus under study."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dpsize_lib.config.datasets import FileDataset, PublicText
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.corpora.readers import read_table, text_column
from dpsize_lib.corpora.shards import Shards
from dpsize_lib.errors import DpsizeError

FINGERPRINTS = "public_text.npy"
_TELLING_WORDS = 6
"""Shorter texts, such as "Thank you very much", stand in many corpora."""
_CHANCE_SHARE = 0.001
"""A few quotations can be in both without either holding the other."""


def read_public_text(settings: PublicText) -> list[str]:
    path, column = settings.file, settings.text
    texts = text_column(read_table(path, [column], settings).table, column, path)
    if not (texts := [text for text in texts if text.strip()]):
        raise DpsizeError(f"The column '{column}' of {path} holds no text.")
    return texts


def fingerprints(texts: Iterable[str]) -> np.ndarray:
    """A number for each distinct text that is long enough to tell, whatever its case and punctuation."""
    split = map(plain_words, texts)
    hashes = (hashlib.sha256(" ".join(words).encode()) for words in split if len(words) >= _TELLING_WORDS)
    return np.unique(np.frombuffer(b"".join(one.digest()[:8] for one in hashes), dtype="<u8"))


def require_separate(public: np.ndarray, texts: Iterable[str], corpus: str, key: str = "adapt") -> None:
    """A mechanism that is built on a text can write it out, which no noise prevents."""
    own = fingerprints(texts)
    shared = len(np.intersect1d(public, own, assume_unique=True))
    if shared > _CHANCE_SHARE * min(len(public), len(own)):
        raise DpsizeError(
            f"{shared:,} texts of {corpus} are also in the public text that the mechanism is built on, so no "
            f"guarantee would hold for them. Set '{key}.path' to separate public text."
        )


def check_adapted_model(model: str, texts: Iterable[str], corpus: str) -> None:
    """Of a model that dpsize did not adapt, nothing is known."""
    if (path := Path(model, FINGERPRINTS)).is_file():
        require_separate(np.load(path), texts, corpus)


def require_separate_source(
    public: np.ndarray, source: Shards, root: FileDataset, corpus: str, key: str
) -> None:
    """Check all rows of a source, even those that filters leave out, and each joined column by itself."""
    require_separate(public, source.joined(root.text_columns, root.separator), corpus, key)
    if len(root.text_columns) > 1:
        for column in root.text_columns:
            require_separate(public, source.column(column), corpus, key)
