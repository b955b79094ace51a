"""Language detection with CLD2, which is quick and gives the same answer on every run."""

import re
from importlib.util import find_spec

from dpsize_lib.errors import DpsizeError

AVAILABLE = bool(find_spec("pycld2"))
ADVICE = "That needs pycld2, which has no wheel for this system. With a C++ compiler: pip install pycld2"
# Links and handles belong to no language, and CLD2 rejects control characters.
_NO_LANGUAGE = re.compile(r"https?://\S+|@\w+|[\x00-\x1f\x7f-\x9f]")


def language(text: str) -> str | None:
    """A language code such as 'en', or None for a text in which none can be found."""
    if not AVAILABLE:
        raise DpsizeError(f"The language of a text cannot be told. {ADVICE}")
    import pycld2

    try:
        code = pycld2.detect(_NO_LANGUAGE.sub(" ", text), isPlainText=True, bestEffort=True)[2][0][1]
    except pycld2.error:
        return None
    return None if code == "un" else code
