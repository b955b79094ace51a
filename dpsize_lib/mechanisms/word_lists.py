"""The word lists of 1-Diffractor as stored: one Parquet column per list."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dpsize_lib.config.mechanisms import BUNDLED_LISTS, BUNDLED_LISTS_PATH
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.errors import DpsizeError


@dataclass(frozen=True)
class WordLists:
    words: np.ndarray
    """The vocabulary; a word's number is its index here."""
    order: np.ndarray
    """order[list, position] is a word's number."""
    position: np.ndarray
    """position[list, number] is where that word stands."""

    @classmethod
    def load(cls, source: str) -> "WordLists":
        frame = read_frame(BUNDLED_LISTS_PATH if source == BUNDLED_LISTS else Path(source))
        vocabulary = pd.Index(frame.iloc[:, 0])
        if len(vocabulary) >= 2 and vocabulary.is_unique:
            order = np.stack([vocabulary.get_indexer(frame[name]) for name in frame])
            if (np.sort(order, axis=1) == np.arange(len(vocabulary))).all():
                return cls(vocabulary.to_numpy(dtype=object), order, np.argsort(order, axis=1))
        raise DpsizeError(
            f"The word lists in {source} must all hold the same two or more words, once each; "
            "otherwise 1-Diffractor has no guarantee."
        )
