"""How the word-level mechanisms cut text into tokens, and put tokens together again."""

import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

MASK = "[unk]"
"""What a rewrite holds in place of a token that is withheld."""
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
_NO_SPACE_BEFORE = tuple(",.;:!?%)'/-")
_NO_SPACE_AFTER = tuple("($#'/-")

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


class TokenizedTexts(NamedTuple):
    """The tokens of many texts, one text after another."""

    distinct: np.ndarray
    """Each token once, in the order of first appearance."""
    numbers: np.ndarray
    """For each token of the texts, its place in `distinct`."""
    edges: np.ndarray
    """Text i has numbers[edges[i] : edges[i + 1]]."""


class Spellings(NamedTuple):
    """How each of some tokens is written in running text."""

    forms: np.ndarray
    """Row 0 holds the bare tokens. Row 1 holds them with the space before them, if they take one."""
    allows_space: np.ndarray
    """1 if a space may follow the token, and else 0."""

    def followed_by(self, others: "Spellings") -> "Spellings":
        """Return the spellings of these tokens and then of the others."""
        forms = np.hstack([self.forms, others.forms])
        allows_space = np.hstack([self.allows_space, others.allows_space])
        return Spellings(forms, allows_space)


def _normalize(text: str) -> str:
    """Return the text in lower case and one Unicode form, with plain quotes and with "n't" written out."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_QUOTES)
    text = text.lower()
    if "n't" in text:  # stems such as "isn" are in no list, and the negation would be masked with them
        text = text.replace("can't", "can not").replace("won't", "will not").replace("n't", " not")
    return text


def tokenize(text: str) -> list[str]:
    """Return the text's words, numbers, addresses and punctuation marks, in lower case."""
    return _TOKEN.findall(_normalize(text))


def has_letter_or_digit(token: str) -> bool:
    return any(map(str.isalnum, token))


def tokenize_all(texts: Sequence[str]) -> TokenizedTexts:
    """Return the same tokens as `tokenize` would for each text, only faster.

    No token holds a space. So the texts are split at spaces into chunks, and each distinct chunk is cut into
    tokens only once.
    """
    chunks_by_text = [_normalize(text).split() for text in texts]
    chunk_numbers, distinct_chunks = _number_items(chunks_by_text)
    tokens_by_chunk = [[chunk] if chunk.isalpha() else _TOKEN.findall(chunk) for chunk in distinct_chunks]
    token_numbers, distinct_tokens = _number_items(tokens_by_chunk)

    # Each chunk of the texts gets a copy of its distinct chunk's tokens.
    places, chunk_edges = select_groups(_edges_of(tokens_by_chunk), chunk_numbers)
    text_edges = chunk_edges[_edges_of(chunks_by_text)]
    return TokenizedTexts(np.array(distinct_tokens, dtype=object), token_numbers[places], text_edges)


def _number_items(groups: list[list[str]]) -> tuple[np.ndarray, list[str]]:
    """Return a number for every item of every group, and the distinct items that the numbers stand for."""
    items = list(chain.from_iterable(groups))
    number_of = defaultdict[str, int](count().__next__)  # a new item gets the next number
    numbers = np.fromiter(map(number_of.__getitem__, items), np.int64, len(items))
    return numbers, list(number_of)


def _edges_of(groups: list[list[str]]) -> np.ndarray:
    """Return where each group starts, and where the last one ends, when they are laid end to end."""
    return np.cumsum([0, *map(len, groups)])


def select_groups(edges: np.ndarray, selected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pick groups from a flat array in which group i runs from edges[i] to edges[i + 1].

    Return the places of the selected groups' items in that array, and the edges of the selection.
    """
    lengths = np.diff(edges)[selected]
    new_edges = np.concatenate([[0], np.cumsum(lengths)])
    shifts = edges[selected] - new_edges[:-1]
    places = np.repeat(shifts, lengths) + np.arange(new_edges[-1])
    return places, new_edges


def spell(tokens: Iterable[str]) -> Spellings:
    """Return how each token is written in running text."""
    bare = list(tokens)
    spaced = [token if token.startswith(_NO_SPACE_BEFORE) else f" {token}" for token in bare]
    allows_space = [not token.endswith(_NO_SPACE_AFTER) for token in bare]
    return Spellings(np.array([bare, spaced], dtype=object), np.array(allows_space, dtype=np.int8))


def detokenize_all(spellings: Spellings, numbers: np.ndarray, edges: np.ndarray) -> list[str]:
    """Return the texts whose tokens have these numbers in `spellings`, and which part at these edges.

    Spacing follows from the tokens alone, so the writer's own spacing does not get out.
    """
    space_allowed_before = np.concatenate([[0], spellings.allows_space[numbers]])
    space_allowed_before[edges] = 0
    forms = spellings.forms[space_allowed_before[:-1], numbers].tolist()
    return ["".join(forms[start:end]) for start, end in pairwise(edges.tolist())]
