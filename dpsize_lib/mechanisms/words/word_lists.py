"""The word lists of 1-Diffractor, which are stored as one Parquet column per list."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from dpsize_lib.config.base import Count, Distinct, Settings, UserPath
from dpsize_lib.config.files import require_file
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.words.extra_words import insert_among_rare_words, read_extra_words
from dpsize_lib.mechanisms.words.vectors import is_vector_file

BUNDLED_LISTS = "bundled"
BUNDLED_LISTS_PATH = Path(__file__).parents[2] / "data" / "word_lists.parquet"


class WordListSettings(Settings):
    """How to build word lists for 1-Diffractor from files of word vectors."""

    vectors: Distinct[UserPath]
    """GloVe or word2vec files (text or .bin, plain or gzipped); each gives one list."""
    words: Annotated[Count, Field(gt=1)] = 34_000
    """How many of the words that all files share to keep, in the first file's order."""
    fold_case: bool = False
    """Whether capitalised words count as lower-case ones, and are not left out."""

    @classmethod
    def of_file(cls, name: str) -> "WordListSettings":
        """Return the settings that apply when `lists` names a file of vectors."""
        return cls(vectors=[Path(name)], fold_case=True)


@dataclass(frozen=True)
class WordLists:
    """Several orders of one vocabulary."""

    words: np.ndarray
    """The vocabulary; a word's number is its index here."""
    order: np.ndarray
    """order[list, position] is a word's number."""
    position: np.ndarray
    """position[list, number] is where that word stands."""

    @classmethod
    def load(cls, source: str) -> "WordLists":
        """Return the bundled lists, those in a Parquet file, or one built from a file of vectors."""
        frame = _read_or_build(source)
        vocabulary = pd.Index(frame.iloc[:, 0])
        if len(vocabulary) < 2 or not vocabulary.is_unique:
            raise _unequal_lists_error(source)
        order = np.stack([vocabulary.get_indexer(frame[name]) for name in frame])
        each_holds_every_word = (np.sort(order, axis=1) == np.arange(len(vocabulary))).all()
        if not each_holds_every_word:
            raise _unequal_lists_error(source)
        return cls(vocabulary.to_numpy(dtype=object), order, position=np.argsort(order, axis=1))

    def with_extra_words(self, path: Path | None) -> "WordLists":
        """Return these lists with the words of a file of terms added.

        They stand side by side in every list, so that a term mostly becomes another term.
        """
        extra_words = read_extra_words(path, self.words)
        if not extra_words:
            return self
        words = np.append(self.words, np.array(extra_words, dtype=object))
        extra_numbers = np.arange(len(self.words), len(words))
        order = np.stack([insert_among_rare_words(numbers, extra_numbers) for numbers in self.order])
        return WordLists(words, order, position=np.argsort(order, axis=1))


def _read_or_build(source: str) -> pd.DataFrame:
    """Return a column of words for each list."""
    if source == BUNDLED_LISTS:
        return read_frame(BUNDLED_LISTS_PATH)
    if not is_vector_file(source):
        return read_frame(Path(source))

    from dpsize_lib.mechanisms.words.walks import build_lists_from_vectors

    settings = WordListSettings.of_file(source)
    require_file(settings.vectors[0], "lists")
    return build_lists_from_vectors(settings.vectors, settings.words, settings.fold_case)


def _unequal_lists_error(source: str) -> DpsizeError:
    return DpsizeError(
        f"The word lists in {source} must all hold the same two or more words, once each; "
        "otherwise 1-Diffractor has no guarantee."
    )
