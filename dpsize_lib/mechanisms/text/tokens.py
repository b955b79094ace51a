"""How 1-Diffractor cuts text into tokens and puts tokens together again."""

import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, pairwise

import numpy as np

MASK = "[unk]"
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""The characters of Thai, Lao, Japanese and Chinese, which put no space between words."""
PUNCTUATION = frozenset(string.punctuation + "\N{EN DASH}\N{EM DASH}")

# Addresses, handles and numbers stay in one piece, or their parts would pass for ordinary words.
_TOKEN = re.compile(
    r"""(?:https?://|www\.)\S+
      | [\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+
      | @\w+
      | \d+(?:[.,:/-]\d+)+
      | \w+
      | \S""",
    re.VERBOSE,
)
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_NO_SPACE_BEFORE, _NO_SPACE_AFTER = tuple(",.;:!?%)'/-"), tuple("($#'/-")

_FUNCTION_WORDS = """
    a an the this that these those each any some all both few more most other such own same no nor not
    i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself she her
    hers herself it its itself they them their theirs themselves who whom which what when where why how
    am is are was were be been being do does did doing have has had having can will should
    and but or if because as while until than so then once again further too very just only now here there
    about above after against at before below between by down during for from in into of off on out over
    through to under up with
    s t d m ll re ve
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_QUOTES)
    text = text.lower()
    if "n't" in text:  # stems such as "isn" are in no list, and the negation would be masked with them
        text = text.replace("can't", "can not").replace("won't", "will not").replace("n't", " not")
    return text


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(_plain(text))


def tokenize_all(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct tokens, each token's number among them, and where each text's tokens start and end.

    No token holds a space, so each distinct run of other characters is cut up only once.
    """
    per_text = [_plain(text).split() for text in texts]
    runs, distinct_runs = _numbered(list(chain.from_iterable(per_text)))
    per_run = [[run] if run.isalpha() else _TOKEN.findall(run) for run in distinct_runs]
    numbers, distinct = _numbered(list(chain.from_iterable(per_run)))
    run_edges = _edges(per_run)
    lengths = np.diff(run_edges)[runs]
    edges = np.concatenate([[0], np.cumsum(lengths)])
    places = np.repeat(run_edges[runs] - edges[:-1], lengths) + np.arange(edges[-1])
    return np.array(distinct, dtype=object), numbers[places], edges[_edges(per_text)]


def _numbered(items: list[str]) -> tuple[np.ndarray, list[str]]:
    numbers = defaultdict[str, int](count().__next__)
    return np.fromiter(map(numbers.__getitem__, items), np.int64, len(items)), list(numbers)


def _edges(groups: list[list[str]]) -> np.ndarray:
    return np.cumsum([0, *map(len, groups)])


def spellings(tokens: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each token without and with the space that it takes, and whether it lets the next one take its own."""
    tokens = list(tokens)
    spaced = [token if token.startswith(_NO_SPACE_BEFORE) else f" {token}" for token in tokens]
    allows = [not token.endswith(_NO_SPACE_AFTER) for token in tokens]
    return np.array([tokens, spaced], dtype=object), np.array(allows, dtype=np.int8)


def detokenize_all(
    forms: np.ndarray, allows: np.ndarray, numbers: np.ndarray, edges: np.ndarray
) -> list[str]:
    """Spacing follows from the tokens alone, so the writer's own spacing does not get out."""
    spaced = np.concatenate([[0], allows[numbers]])
    spaced[edges] = 0
    flat = forms[spaced[:-1], numbers].tolist()
    return ["".join(flat[start:end]) for start, end in pairwise(edges.tolist())]


def detokenize(tokens: Iterable[str]) -> str:
    forms, allows = spellings(tokens)
    return detokenize_all(forms, allows, np.arange(len(allows)), np.array([0, len(allows)]))[0]
