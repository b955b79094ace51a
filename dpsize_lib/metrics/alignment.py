"""Whether rewrites stand beside the originals that they were made from, judged by shared words."""

from collections.abc import Sequence

import numpy as np

from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.metrics.fidelity import closer_than_random

_SHIFTS, _RUN = (-3, -2, -1, 1, 2, 3), 20


def misalignment(originals: Sequence[str], rewrites: Sequence[str]) -> str | None:
    """What looks wrong, as a phrase. Rewrites that share no words with any text cannot be judged."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    count = len(originals)
    if count < 4:
        return None
    words = HashingVectorizer(token_pattern=r"\w+", binary=True, norm=None, alternate_sign=False)
    weighted = TfidfTransformer().fit_transform(
        words.transform(text[:READ_CHARACTERS] for text in [*originals, *rewrites])
    )
    rows = np.arange(count)

    def cosines(partners: np.ndarray) -> np.ndarray:
        return np.asarray(weighted[partners].multiply(weighted[count:]).sum(axis=1)).ravel()

    own, shifted = cosines(rows), {shift: cosines((rows + shift) % count) for shift in _SHIFTS}
    runs, unrelated = (
        rows // _RUN,
        not closer_than_random(own, cosines(np.random.default_rng(0).permutation(count))),
    )
    for shift, other in sorted(shifted.items(), key=lambda item: -np.maximum(item[1] - own, 0).sum()):
        # A single row needs a near copy next door; a run of rows can show a fainter likeness.
        alone = other > own + 0.5
        wins = np.bincount(runs, other > 2 * own + 0.02) >= 0.8 * _RUN
        if (off := alone | (wins[runs] & (other > own))).sum() > unrelated * count / 10:
            side = "after" if shift > 0 else "before"
            return (
                f"{off.sum():,} rewrites resemble the text {abs(shift)} {side} their own far more, the first "
                f"in row {off.argmax() + 1:,} of the dataset"
            )
    if unrelated:
        return (
            "the rewrites share no more words with their own originals than with others, or they are "
            "unreadable"
        )
    return None
