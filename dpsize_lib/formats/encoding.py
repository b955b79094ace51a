"""Detecting the encoding of a text file, which chardet does, and undoing a second one, which ftfy does."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import chardet

logger = logging.getLogger(__name__)
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_CONTEXT_BYTES = 2000
"""The text before a lone accent shows its language, but much more would drown out a few foreign lines."""


def take_sample(blocks: Iterator[bytes]) -> bytes:
    """Return the part of a file where it is first more than ASCII, however late, or nothing if it never is.

    chardet looks only at the start of what it is given, and a corpus need not fit in memory.
    """
    for block in blocks:
        if b"\0" in block[:2]:  # a wide letter of UTF-16 or UTF-32, whose bytes may all be ASCII
            return block
        if block.isascii():
            continue
        first_byte = next(_BEYOND_ASCII.finditer(block)).start()
        return block[max(0, first_byte - _CONTEXT_BYTES) :] + next(blocks, b"")
    return b""


@lru_cache(maxsize=64)  # a file is opened several times, and should be warned of once
def detect_encoding(sample: bytes, path: Path) -> str:
    """Return the encoding of a sample from the file at `path`, with a warning unless it is Unicode."""
    guess = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    encoding = guess["encoding"] or "utf-8"  # chardet names none for what it takes to be binary
    if not encoding.lower().startswith("utf"):
        logger.warning(f"{path} is not UTF-8, and is read as {encoding}. Set 'encoding' if it is in another.")
    return encoding


def ungarbled(text: str) -> str:
    """Return a text as it was before an export took its UTF-8 for another encoding, as Facebook's does."""
    if text.isascii():
        return text
    from ftfy import fix_encoding

    return fix_encoding(text, fix_c1_controls=False)
