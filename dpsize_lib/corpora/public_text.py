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
_ROWS_NAMED = 5
_CHANCE_SHARE = 0.001
"""A few quotations can be in both without either holding the other."""


def read_public_text(settings: PublicText) -> list[str]:
    """Return the public texts that are not blank."""
    path = settings.file
    column = settings.text
    cells = text_column(read_table(path, [column], settings).table, column, path)
    texts = [text for text in cells if text.strip()]
    if not texts:
        raise DpsizeError(f"The column '{column}' of {path} holds no text.")
    return texts


def _telling_rows(texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows whose text is long enough to tell, and for each a number that its copies share."""
    rows = []
    digests = []
    for row, text in enumerate(texts):
        words = plain_words(text)
        if len(words) >= _TELLING_WORDS:
            rows.append(row)
            digests.append(hashlib.sha256(" ".join(words).encode()).digest()[:8])
    return np.array(rows, int), np.frombuffer(b"".join(digests), dtype="<u8")


def fingerprints(texts: Iterable[str]) -> np.ndarray:
    """Return a number for each distinct text that is long enough to tell, ignoring case and punctuation."""
    return np.unique(_telling_rows(texts)[1])


def name_rows(rows: np.ndarray) -> str:
    """Return a sentence that says where a corpus has the first of these rows, which are numbered from 0."""
    listed = ", ".join(f"{row + 1:,}" for row in rows[:_ROWS_NAMED])
    return f"They are its rows {listed}{' and others' if len(rows) > _ROWS_NAMED else ''}, counted from 1."


def require_separate(public: np.ndarray, texts: Iterable[str], corpus: str, key: str = "adapt") -> None:
    """Fail if a corpus shares more texts with the `public` fingerprints than chance explains.

    A mechanism that is built on a text can write it out, which no noise prevents.
    """
    rows, marks = _telling_rows(texts)
    private = np.unique(marks)
    shared = len(np.intersect1d(public, private, assume_unique=True))
    if shared > _CHANCE_SHARE * min(len(public), len(private)):
        raise DpsizeError(
            f"{shared:,} texts of {corpus} are also in the public text that the mechanism is built on, so no "
            f"guarantee would hold for them. {name_rows(rows[np.isin(marks, public)])} Set '{key}.path' to "
            "separate public text."
        )


def check_adapted_model(model: str, texts: Iterable[str], corpus: str) -> None:
    """Fail if dpsize adapted the model on these texts. Of any other model, nothing is known."""
    path = Path(model, FINGERPRINTS)
    if path.is_file():
        require_separate(np.load(path), texts, corpus)


def require_separate_source(
    public: np.ndarray, source: Shards, root: FileDataset, corpus: str, key: str
) -> None:
    """Check all rows of a source, even those that filters leave out, and each joined column by itself."""
    require_separate(public, source.joined(root.text_columns, root.separator), corpus, key)
    if len(root.text_columns) > 1:
        for column in root.text_columns:
            require_separate(public, source.column(column), corpus, key)
