"""Language detection with CLD2, which is quick and gives the same answer on every run."""

import re
from importlib.util import find_spec

from dpsize_lib.errors import DpsizeError

AVAILABLE = bool(find_spec("pycld2"))
ADVICE = "That needs pycld2, which has no wheel for this system. With a C++ compiler: pip install pycld2"
# Links and handles belong to no language, and CLD2 rejects control characters.
_NO_LANGUAGE = re.compile(r"https?://\S+|@\w+|[\x00-\x1f\x7f-\x9f]")


def language(text: str) -> str | None:
    """Return the code of a text's language, such as 'en', or None if none can be found."""
    if not AVAILABLE:
        raise DpsizeError(f"The language of a text cannot be told. {ADVICE}")
    import pycld2

    words = _NO_LANGUAGE.sub(" ", text)
    try:
        _is_reliable, _bytes_read, guesses = pycld2.detect(words, isPlainText=True, bestEffort=True)
    except pycld2.error:
        return None
    _name, code, _percent, _score = guesses[0]
    return None if code == "un" else code
