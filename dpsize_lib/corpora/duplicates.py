"""Which texts count as the same one."""

import hashlib
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd


def plain_words(text: str) -> list[str]:
    """Return a text's words without case and punctuation.

    Adapted models store hashes of these, so the rule must not change.
    """
    return re.findall(r"\w+", text.casefold())


def _digest(text: str) -> bytes | None:
    """Return a hash that copies share, or None for an empty text. A text without words counts as typed."""
    plain = " ".join(plain_words(text)) or text.strip()
    if not plain:
        return None
    return hashlib.blake2b(plain.encode(), digest_size=16).digest()


def first_copies(texts: Iterable[str]) -> np.ndarray:
    """Return for each row the first row with the same words, whatever their case and punctuation.

    An empty text tells a model nothing, and is no copy of another.
    """
    first_row_by_digest: dict[bytes, int] = {}
    first_rows = []
    for row, text in enumerate(texts):
        digest = _digest(text)
        if digest is None:
            first_rows.append(row)
        else:
            first_rows.append(first_row_by_digest.setdefault(digest, row))
    return np.array(first_rows, np.int64)


def count_duplicate_rows(texts: Iterable[str]) -> int:
    """Count the rows that repeat an earlier one."""
    first_rows = first_copies(texts)
    return int((first_rows != np.arange(len(first_rows))).sum())


def crossing(sample: pd.DataFrame) -> int:
    """Count the validation rows whose text also stands among the training rows."""
    first_rows = first_copies(sample["text"])
    is_validation = (sample["part"] == "validation").to_numpy()
    return int(np.isin(first_rows[is_validation], first_rows[~is_validation]).sum())
