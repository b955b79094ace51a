"""What a dataset may hold, and how much of one text the slower stages read."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from dpsize_lib.errors import DpsizeError

T = TypeVar("T")
MAX_CHARACTERS = 5_000_000
"""The most characters that one field may hold."""
MAX_CLASSES = 20_000
"""The most classes that the label may have, and the most that the attribute may have."""
READ_CHARACTERS = 100_000
"""Tokenizers, n-grams and VADER take time or memory far beyond a text's size, so they stop here."""
CHARACTERS_AT_ONCE = 10_000_000
"""Long texts are read and rewritten in runs of about this size, which keeps the memory flat."""
_UNPACKED_BYTES = 256 * 2**20
"""A packed file may always unpack to this size."""
_UNPACKED_RATIO = 200
"""A larger one may grow by this factor. Text packs to between a third and a thirtieth."""


def in_runs(items: Iterable[T], size: Callable[[T], int], most: int | None = None) -> Iterator[list[T]]:
    """Yield the items in lists that end at `most` items, or once their sizes reach CHARACTERS_AT_ONCE."""
    run: list[T] = []
    characters = 0
    for item in items:
        run.append(item)
        characters += size(item)
        if len(run) == most or characters >= CHARACTERS_AT_ONCE:
            yield run
            run = []
            characters = 0
    if run:
        yield run


def check_unpacked(unpacked: int, packed: int, path: Path) -> None:
    """Refuse a file that unpacks to far more bytes than packed text would."""
    if unpacked > max(_UNPACKED_BYTES, _UNPACKED_RATIO * packed):
        raise DpsizeError(
            f"{path} unpacks to more than {_UNPACKED_RATIO} times its size and more than "
            f"{_UNPACKED_BYTES >> 20} MB, which is the limit. If it really holds a corpus, unpack it first."
        )


def too_long_message(place: str) -> str:
    """Return the error message for a field of more than MAX_CHARACTERS."""
    return f"The field at {place} is longer than the limit of {MAX_CHARACTERS:,} characters. Split or cut it."


def too_deep_message(path: Path) -> str:
    """Return the error message for a file with a field that is nested too deeply to read."""
    return f"A field of {path} is nested too deeply, by hundreds of levels. Remove or flatten it."


def require_two_classes(classes: int, column: str, dataset: str) -> None:
    """Refuse a label or an attribute with fewer than two classes."""
    if classes < 2:
        raise DpsizeError(f"The {column} of dataset '{dataset}' needs two classes, and has {classes}.")


def check_classes(classes: int, column: str, dataset: str) -> None:
    """Refuse a label or an attribute with more than MAX_CLASSES classes.

    This is for a dataset that is studied. One that subsets are only drawn from may have any number.
    """
    if classes > MAX_CLASSES:
        advice = "Check the column, or set 'label_map'."
        if column == "attribute":
            advice = (
                "If it names people, give it as 'person' and not as 'attribute'. Or set 'top_attributes'."
            )
        raise DpsizeError(
            f"The {column} of dataset '{dataset}' has {classes:,} classes, and the limit is "
            f"{MAX_CLASSES:,}. {advice}"
        )
