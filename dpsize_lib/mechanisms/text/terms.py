"""Reading a user's list of terms."""

import re
from pathlib import Path

from dpsize_lib.config.files import require_file
from dpsize_lib.errors import DpsizeError


def read_terms(path: Path, key: str) -> list[str]:
    """Return the terms of a file, which has one a line, or several parted by commas, semicolons or tabs.

    `key` is the setting that names the file, for error messages.
    """
    from dpsize_lib.formats.streams import open_text

    require_file(path, key)
    with open_text(path, None) as stream:
        entries = re.split("[\r\n,;\t]", stream.read())
    terms = [entry.strip() for entry in entries if entry.strip()]
    if not terms:
        raise DpsizeError(f"The file {path}, named by {key}, is empty.")
    return terms
