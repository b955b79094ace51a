"""Whether rewrites stand beside the originals that they were made from, judged by shared words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.metrics.fidelity import closer_than_random

if TYPE_CHECKING:
    from scipy import sparse

_SHIFTS = (-3, -2, -1, 1, 2, 3)
_RUN_ROWS = 20


def _word_vectors(texts: Sequence[str]) -> "sparse.csr_matrix":
    """Return a unit vector for each text, of the words in it, each weighted by its rarity."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    vectorizer = HashingVectorizer(token_pattern=r"\w+", binary=True, norm=None, alternate_sign=False)
    words = vectorizer.transform(text[:READ_CHARACTERS] for text in texts)
    return TfidfTransformer().fit_transform(words)


def _fits_shifted_text(aligned: np.ndarray, shifted: np.ndarray) -> np.ndarray:
    """Mark the rewrites whose cosine with a shifted original is far above that with their own.

    A single row needs a near copy next door; a run of rows can show a fainter likeness.
    """
    is_near_copy = shifted > aligned + 0.5
    runs = np.arange(len(aligned)) // _RUN_ROWS
    run_is_shifted = np.bincount(runs, shifted > 2 * aligned + 0.02) >= 0.8 * _RUN_ROWS
    return is_near_copy | (run_is_shifted[runs] & (shifted > aligned))


def misalignment(originals: Sequence[str], rewrites: Sequence[str]) -> str | None:
    """Return a phrase that says why the rewrites seem to be in the wrong rows, or None if they do not.

    Rewrites that share no words with any text cannot be judged.
    """
    count = len(originals)
    if count < 4:
        return None
    vectors = _word_vectors([*originals, *rewrites])

    def cosines(partners: np.ndarray) -> np.ndarray:
        """Return the cosine of each rewrite with the original in its partner's row."""
        return np.asarray(vectors[partners].multiply(vectors[count:]).sum(axis=1)).ravel()

    rows = np.arange(count)
    aligned = cosines(rows)
    shuffled = cosines(np.random.default_rng(0).permutation(count))
    are_related = closer_than_random(aligned, shuffled)
    tolerated_rows = 0 if are_related else count / 10

    shifted = {shift: cosines((rows + shift) % count) for shift in _SHIFTS}
    gains = {shift: np.maximum(shifted[shift] - aligned, 0).sum() for shift in _SHIFTS}
    for shift in sorted(_SHIFTS, key=lambda shift: -gains[shift]):
        misplaced = _fits_shifted_text(aligned, shifted[shift])
        if misplaced.sum() > tolerated_rows:
            side = "after" if shift > 0 else "before"
            return (
                f"{misplaced.sum():,} rewrites resemble the text {abs(shift)} {side} their own far more, the "
                f"first in row {misplaced.argmax() + 1:,} of the dataset"
            )
    if not are_related:
        return (
            "the rewrites share no more words with their own originals than with others, or they are "
            "unreadable"
        )
    return None
