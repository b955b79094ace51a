"""Which texts count as the same one."""

import hashlib
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd


def plain_words(text: str) -> list[str]:
    """Without case and punctuation. Adapted models store hashes of these, so the rule must not change."""
    return re.findall(r"\w+", text.casefold())


def _key(text: str) -> bytes:
    plain = " ".join(plain_words(text)) or text.strip()
    return hashlib.blake2b(plain.encode(), digest_size=16).digest() if plain else b""


def first_copies(texts: Iterable[str]) -> np.ndarray:
    """For each row, the first row with the same words, whatever their case and punctuation.

    An empty text tells a model nothing, and is no copy of another.
    """
    first: dict[bytes, int] = {}
    rows = (first.setdefault(key, row) if key else row for row, key in enumerate(map(_key, texts)))
    return np.fromiter(rows, np.int64)


def count_repeats(texts: Iterable[str]) -> int:
    """The rows that repeat an earlier one."""
    firsts = first_copies(texts)
    return int((firsts != np.arange(len(firsts))).sum())


def crossing(sample: pd.DataFrame) -> int:
    """The validation rows whose text also stands among the training rows."""
    copies, held = first_copies(sample["text"]), (sample["part"] == "validation").to_numpy()
    return int(np.isin(copies[held], copies[~held]).sum())
