"""A few rewrites beside their originals, for a report whose configuration allows them."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dpsize_lib.corpora.subsample import shuffled, with_texts
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.formats.table import Table

_CHARACTERS = 400
Marked = list[tuple[str, bool]]
"""Stretches of a text, and whether each differs from the original."""


class Example(NamedTuple):
    original: str
    variants: list[tuple[str, Marked, Marked | None]]
    """Each one's name, its rewrite, and what the attacker read back from that."""


def _start(text: str) -> str:
    return text[:_CHARACTERS] + "\N{HORIZONTAL ELLIPSIS}" * (len(text) > _CHARACTERS)


def marked(original: str, text: str) -> Marked:
    before, after = (re.findall(r"(?:\w+|\S)\s*", _start(side)) for side in (original, text))
    one, other = ([word.strip().casefold() for word in side] for side in (before, after))
    changes = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    return [("".join(after[start:end]), kind != "equal") for kind, _, _, start, end in changes if end > start]


def _texts(files: Mapping[str, Path], count: int, among: pd.Index | None = None) -> pd.DataFrame:
    """By id, a column for each file."""
    originals = read_frame(files["original"], ["id", "text"])
    order = shuffled(len(originals), 0)
    chosen = (order if among is None else order[originals["id"].isin(among).to_numpy()[order]])[:count]
    texts = {
        name: with_texts(originals, read_frame(path), path)["text"].iloc[chosen]
        for name, path in files.items()
    }
    return pd.DataFrame(texts).set_index(originals["id"].iloc[chosen])


def examples(files: Mapping[str, Path], reconstructions: Mapping[str, Path], count: int) -> Iterator[Example]:
    """`files` has the dataset first, then its variants. The texts are among those that were read back."""
    guesses = {
        name: read_frame(path, ["id", "guess"]).set_index("id")["guess"]
        for name, path in reconstructions.items()
    }
    for key, texts in _texts(files, count, next((one.index for one in guesses.values()), None)).iterrows():
        original, rows = texts["original"], []
        for name, text in texts.drop("original").items():
            guess = guesses[name].get(key) if name in guesses else None
            rows.append((name, marked(original, text), None if guess is None else marked(original, guess)))
        yield Example(_start(original), rows)


def example_table(name: str, files: Mapping[str, Path], count: int) -> Table:
    """The same without marks and reconstructions."""
    rows = [
        [variant, _start(text)]
        for _, texts in _texts(files, count).iterrows()
        for variant, text in texts.items()
    ]
    return Table(f"Examples from {name}", pd.DataFrame(rows), ["Variant", "Text"], rows, text_columns=2)
