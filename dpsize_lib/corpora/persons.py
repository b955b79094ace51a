"""Whose each row is. A guarantee adds up over the rows of one person."""

import unicodedata

import pandas as pd


def plain_name(value: str) -> str:
    """Return a name without its case, extra spaces and leading @."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).removeprefix("@")


def person_names(frame: pd.DataFrame, column: str | None) -> pd.Series | None:
    """Return each row's person, or None if each row is someone else's.

    Two spellings of one name count as one person, which can only raise that person's epsilon.
    """
    return None if column is None else frame[column].map(plain_name)


def person_numbers(frame: pd.DataFrame, column: str | None) -> pd.Series:
    """Return a number for each row's person."""
    names = person_names(frame, column)
    return pd.Series(range(len(frame)) if names is None else pd.factorize(names)[0], frame.index)
