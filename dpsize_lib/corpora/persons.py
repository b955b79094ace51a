"""Whose each row is. A guarantee adds up over the rows of one person."""

import re
import unicodedata

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import BY_TEXT
from dpsize_lib.corpora.duplicates import first_copies, plain_words

TELLING_WORDS = 6
"""Two people seldom write the same text of this length."""


def plain_name(value: str) -> str:
    """Return a name without its case, extra spaces, leading @, and the .0 that an export gives a number."""
    folded = unicodedata.normalize("NFKC", value).casefold()
    plain = " ".join(folded.split()).removeprefix("@")
    return re.sub(r"^(-?\d+)\.0+$", r"\1", plain)


def person_names(frame: pd.DataFrame, column: str | None) -> pd.Series | None:
    """Return each row's person, or None if no column names them.

    Two spellings of one name count as one person, which can only raise that person's epsilon.
    """
    if column in (None, BY_TEXT):
        return None
    return frame[column].map(plain_name)


def person_numbers(frame: pd.DataFrame, column: str | None) -> pd.Series:
    """Return a number for each row's person. `column` is what `person_column` gives."""
    numbers = np.arange(len(frame))
    names = person_names(frame, column)
    if names is not None:
        numbers = pd.factorize(names)[0]
    elif column == BY_TEXT:
        is_telling = [len(plain_words(text)) >= TELLING_WORDS for text in frame["text"]]
        numbers = np.where(is_telling, first_copies(frame["text"]), numbers)
    return pd.Series(numbers, frame.index)
