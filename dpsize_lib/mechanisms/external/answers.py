"""Checks on what any class of a user's answers. Their errors quote no text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.plugins import calling


def claimed_guarantee(instance: Any, name: str) -> Guarantee:
    """Return the object's guarantee, marked as claimed since dpsize has not derived it."""
    with calling(f"guarantee() of '{name}'", sees_texts=False):
        answer = instance.guarantee()
    if not isinstance(answer, Guarantee):
        raise DpsizeError(
            f"guarantee() of '{name}' returned {type(answer).__name__}, not a dpsize_lib.Guarantee."
        )
    return replace(answer, claimed=answer.notion != "none")


def _has_lone_surrogate(text: str) -> bool:
    """Return whether the text holds half of a surrogate pair, which UTF-8 cannot store."""
    return not text.isascii() and text.encode(errors="ignore").decode() != text


def plain_strings(values: Sequence[object], name: str, noun: str) -> list[str]:
    """Return the values as Python's own strings, and stop at any that is no text. `noun` says what one is."""
    for value in values:
        if not isinstance(value, str):
            raise DpsizeError(f"'{name}' returned {noun} that is {type(value).__name__}, not str.")
        if _has_lone_surrogate(value):
            raise DpsizeError(f"'{name}' returned {noun} with half of a surrogate pair.")
    return [str(value) for value in values]
