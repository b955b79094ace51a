"""Values that programs and sites write where there is no text, class or person."""

import pandas as pd

_MISSING = r"NA|<NA>|NaN|nan|NaT|NULL|null|\\N|[Nn]/[Aa]|#(?:N/A|NV|NULL!|VALUE!|REF!|NAME\?|DIV/0!|NUM!)|\."
"""How R, pandas, databases, spreadsheets and Stata spell a missing value. "None" is often a real class."""
_NOBODY = [
    "deleted", "removed", "deleted user", "deleted account", "deleted_user", "ghost", "automoderator",
    "anonymous", "anon", "anonymous user", "guest", "amazon customer", "a google user", "facebook user",
    "unknown", "none", "undefined", "redacted", "-", "?", "-1", "-99", "-999",
]  # fmt: skip
_REMOVED_TEXT = (
    r"\[ ?(?:removed|deleted)(?: by \w+)? ?\]"
    r"|<media omitted>|(?:image|video|audio|sticker|gif) omitted"
    r"|(?:this message was|you) deleted(?: this message)?\.?"
)
_SCIENTIFIC = r"\d(?:[.,]\d+)?[eE]\+\d+"
_KEPT_DIGITS = 15
"""A spreadsheet keeps so many digits of a number, and turns the others into zeros."""
_ZEROS_BEYOND_CHANCE = 3


def mark_missing(values: pd.Series) -> pd.Series:
    """Mark the values that are some program's word for a missing one."""
    return values.str.strip().str.fullmatch(_MISSING)


def mark_nobody(names: pd.Series) -> pd.Series:
    """Mark the names that a site gives to many people, such as [deleted]."""
    return names.str.strip(" []()<>").str.lower().isin(_NOBODY)


def mark_removed_texts(texts: pd.Series) -> pd.Series:
    """Mark the texts that a site has put in place of one that it removed."""
    return texts.str.strip(" \r\n\u200e").str.lower().str.fullmatch(_REMOVED_TEXT)


def mark_rounded(ids: pd.Series) -> pd.Series:
    """Mark the ids that have lost digits: 1.23457E+11, or long numbers that all end in zeros."""
    ids = ids.str.strip()
    is_long = ids.str.fullmatch(rf"\d{{{_KEPT_DIGITS + 1},}}")
    endings = "".join(ids[is_long].drop_duplicates().str[_KEPT_DIGITS:])
    are_zeroed = len(endings) >= _ZEROS_BEYOND_CHANCE and not endings.strip("0")
    return ids.str.fullmatch(_SCIENTIFIC) | (is_long & are_zeroed)
