"""The word lists of 1-Diffractor as stored: one Parquet column per list."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from dpsize_lib.config.base import (
    Count,
    Distinct,
    Settings,
    UserPath,
)
from dpsize_lib.config.files import require_file
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.text.terms import inserted, new_words
from dpsize_lib.mechanisms.words.vectors import is_vector_file

BUNDLED_LISTS = "bundled"
BUNDLED_LISTS_PATH = Path(__file__).parents[2] / "data" / "word_lists.parquet"


class WordListSettings(Settings):
    vectors: Distinct[UserPath]
    """GloVe or word2vec files (text or .bin, plain or gzipped); each gives one list."""
    words: Annotated[Count, Field(gt=1)] = 34_000
    """How many of the words that all files share to keep, in the first file's order."""
    fold_case: bool = False
    """Whether capitalised words count as lower-case ones, and are not left out."""

    @classmethod
    def of_file(cls, name: str) -> "WordListSettings":
        """What a file of vectors under `lists` stands for."""
        return cls(vectors=[Path(name)], fold_case=True)


def _stored_or_built(source: str) -> pd.DataFrame:
    if not is_vector_file(source):
        return read_frame(BUNDLED_LISTS_PATH if source == BUNDLED_LISTS else Path(source))
    from dpsize_lib.mechanisms.words.walks import walked_lists

    settings = WordListSettings.of_file(source)
    require_file(settings.vectors[0], "lists")
    return walked_lists(settings.vectors, settings.words, settings.fold_case)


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
        frame = _stored_or_built(source)
        vocabulary = pd.Index(frame.iloc[:, 0])
        if len(vocabulary) >= 2 and vocabulary.is_unique:
            order = np.stack([vocabulary.get_indexer(frame[name]) for name in frame])
            if (np.sort(order, axis=1) == np.arange(len(vocabulary))).all():
                return cls(vocabulary.to_numpy(dtype=object), order, np.argsort(order, axis=1))
        raise DpsizeError(
            f"The word lists in {source} must all hold the same two or more words, once each; "
            "otherwise 1-Diffractor has no guarantee."
        )

    def with_terms(self, path: Path | None) -> "WordLists":
        """They stand side by side in every list, so that a term mostly becomes another term."""
        if not (new := new_words(path, self.words)):
            return self
        numbers = len(self.words) + np.arange(len(new))
        order = np.stack([inserted(one, numbers) for one in self.order])
        return WordLists(np.append(self.words, np.array(new, dtype=object)), order, np.argsort(order, axis=1))
