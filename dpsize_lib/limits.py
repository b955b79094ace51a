"""What a dataset may hold, and how much of one text the slower stages read."""

from dpsize_lib.errors import DpsizeError

MAX_CHARACTERS = 5_000_000
"""Of one field."""
MAX_CLASSES = 20_000
"""Of the label, and of the attribute."""
READ_CHARACTERS = 100_000
"""Tokenizers, n-grams and VADER take time or memory far beyond a text's size, so they stop here."""


def too_long(place: str) -> str:
    return f"The field at {place} is longer than the limit of {MAX_CHARACTERS:,} characters. Split or cut it."


def require_two_classes(classes: int, column: str, dataset: str) -> None:
    if classes < 2:
        raise DpsizeError(f"The {column} of dataset '{dataset}' needs two classes, and has {classes}.")


def check_classes(classes: int, column: str, dataset: str) -> None:
    """For a dataset that is studied. One that subsets are only drawn from may have any number."""
    if classes > MAX_CLASSES:
        advice = "Set 'top_attributes'." if column == "attribute" else "Check the column, or set 'label_map'."
        raise DpsizeError(
            f"The {column} of dataset '{dataset}' has {classes:,} classes, and the limit is "
            f"{MAX_CLASSES:,}. {advice}"
        )
