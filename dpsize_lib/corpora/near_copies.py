"""Texts that are nearly the same: most of the runs of five words in one stand in the other too."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from dpsize_lib.corpora.duplicates import first_copies, plain_words

RUN_WORDS, SHARE = 5, 0.8
_CROWD = 100
"""A text with more near-copies than this stands for them all, or a form letter would cost their square."""


def _runs(text: str) -> np.ndarray:
    words = plain_words(text)
    runs = zip(*(words[start:] for start in range(RUN_WORDS)), strict=False)
    return np.fromiter(set(map(hash, runs)), np.int64)


def _holders(
    texts: Iterable[str], asking: np.ndarray, held_by: np.ndarray
) -> Iterator[tuple[int, list[int]]]:
    """For each text that is `asking`, those among `held_by` that hold its runs. Few texts share any."""
    from SetSimilaritySearch import SearchIndex

    runs = list(map(_runs, texts))
    counts = np.array(list(map(len, runs)))
    rows, shared = np.repeat(np.arange(len(runs)), counts), pd.Index(np.concatenate(runs)).duplicated(False)
    asking = asking & (counts > 0) & (np.bincount(rows, shared, len(runs)) >= SHARE * counts - 1e-9)
    wanted = asking[rows] & shared
    wanted = pd.Index(flat := np.concatenate(runs)).isin(flat[wanted]) & held_by[rows]
    sets = pd.Series(flat[wanted]).groupby(rows[wanted]).agg(list)
    if sets.empty:
        return
    index, places = SearchIndex(sets.tolist(), "containment", SHARE), sets.index.tolist()
    for row in np.flatnonzero(asking).tolist():
        if asking[row]:
            found = [places[place] for place, _ in index.query(runs[row].tolist())]
            asking[found] &= len(found) <= _CROWD
            yield row, found


def first_near_copies(texts: pd.Series) -> np.ndarray:
    """For each row, the first of the rows that a chain of copies and near-copies joins it to."""
    from scipy.cluster.hierarchy import DisjointSet

    firsts = first_copies(texts)
    is_first, groups = firsts == np.arange(len(firsts)), DisjointSet(range(len(firsts)))
    for row, found in _holders(texts.where(is_first, ""), is_first, is_first):
        for other in found:
            groups.merge(row, other)
    joined = pd.Series(range(len(firsts))).groupby(np.array([groups[row] for row in firsts.tolist()]))
    return joined.transform("min").to_numpy()


def near_crossing(sample: pd.DataFrame) -> int:
    """The validation rows that are no copy of a training row, but a near-copy."""
    firsts, held = first_copies(sample["text"]), (sample["part"] == "validation").to_numpy()
    training = ~held & ~pd.Index(np.where(held, -1, firsts)).duplicated()
    asking = held & ~np.isin(firsts, firsts[~held])
    texts = sample["text"].where(asking | training, "")
    return sum(bool(found) for _, found in _holders(texts, asking, training))


def near_copy_warning(sample: pd.DataFrame) -> str:
    """Empty if none crosses the split."""
    if not (count := near_crossing(sample)):
        return ""
    advice = "The given split is kept." if "held_out" in sample else "Set 'validation.duplicates: near'."
    return (
        f"{count:,} of {(sample['part'] == 'validation').sum():,} validation texts share {SHARE:.0%} or more "
        f"of their runs of {RUN_WORDS} words with a training text, which inflates the scores. {advice}"
    )
