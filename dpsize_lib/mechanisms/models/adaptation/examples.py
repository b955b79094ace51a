"""Drawing the stretches of public text on which BART is adapted."""

from typing import Any

import numpy as np

_MID_TEXT_SHARE = 0.5
"""This share of the examples starts at a random word, and the others at the text's first."""
_SHORTENED_SHARE = 0.2
"""This share of the examples has a random length, and the others fill a chunk if their text can."""
_SWAPPED_SHARE = 0.04
"""This share of the tokens is swapped for any other."""


class ExampleSource:
    """Draws beginnings and middles of texts, some cut short, with a few tokens swapped for any other."""

    def __init__(self, tokenizer: Any, room: int, allow_empty: bool) -> None:
        """`room` is the most tokens of an example. With `allow_empty`, some examples have none."""
        self._tokenizer = tokenizer
        self._room = room
        self._shortest = 0 if allow_empty else 1
        all_tokens = np.arange(len(tokenizer))
        self._ordinary_tokens = np.setdiff1d(all_tokens, tokenizer.all_special_ids, assume_unique=True)

    def _draw_stretch(self, text: str, rng: np.random.Generator) -> np.ndarray:
        """Return the tokens of a random stretch of the text."""
        words = text.split()
        start = 0
        if rng.random() < _MID_TEXT_SHARE:
            start = int(rng.integers(max(1, len(words) - self._room // 2)))
        length = self._room
        if rng.random() < _SHORTENED_SHARE:
            length = int(rng.integers(self._shortest, self._room + 1))
        stretch = " ".join(words[start : start + length])
        ids = self._tokenizer(stretch, add_special_tokens=False)["input_ids"]
        return np.array(ids[:length], dtype=np.int64)

    def _swap_tokens(self, ids: np.ndarray, rng: np.random.Generator) -> None:
        """Replace a few of these tokens, in place, by random ones."""
        is_swapped = rng.random(len(ids)) < _SWAPPED_SHARE
        # BART numbers its tokens by frequency, and squaring favours the low numbers.
        ranks = rng.random(is_swapped.sum()) ** 2 * len(self._ordinary_tokens)
        ids[is_swapped] = self._ordinary_tokens[ranks.astype(int)]

    def draw(self, texts: list[str], count: int, rng: np.random.Generator) -> list[list[int]]:
        """Return the tokens of `count` examples, each from a text that is drawn at random."""
        examples = []
        for row in rng.integers(len(texts), size=count):
            ids = self._draw_stretch(texts[row], rng)
            self._swap_tokens(ids, rng)
            examples.append(ids.tolist())
        return examples
