"""The errors that reach a user as one sentence."""

from collections.abc import Iterable
from difflib import get_close_matches

ERROR_PREFIX = "dpsize: error: "


class DpsizeError(Exception):
    """A fault that the user can fix. The message names the cause and never quotes corpus text."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or lists them all."""
    names = list(known)
    if close := get_close_matches(name, names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "None is defined."
