"""Texts that are nearly the same: most of the runs of five words in one stand in the other too."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from dpsize_lib.corpora.duplicates import first_copies, plain_words

RUN_WORDS = 5
SHARE = 0.8
_CROWD = 100
"""A text with more near-copies than this stands for them all, or a form letter would cost their square."""
_FIRST_CANDIDATES = 16
_GROWTH = 8


def _hash_runs(text: str) -> np.ndarray:
    """Return a hash for each distinct run of words in a text."""
    words = plain_words(text)
    shifted = [words[start:] for start in range(RUN_WORDS)]
    runs = zip(*shifted, strict=False)
    return np.fromiter(set(map(hash, runs)), np.int64)


class _Runs(NamedTuple):
    """The runs of words in some texts."""

    by_row: list[np.ndarray]
    shared: np.ndarray
    """Those that several texts have, once for each text. Few texts share any."""
    row_of_shared: np.ndarray
    may_be_copy: np.ndarray
    """For each text, whether enough of its runs are shared."""

    @classmethod
    def of(cls, texts: Iterable[str]) -> "_Runs":
        by_row = [_hash_runs(text) for text in texts]
        run_counts = np.array([len(runs) for runs in by_row])
        all_runs = np.concatenate(by_row)
        is_shared = pd.Index(all_runs).duplicated(keep=False)
        row_of_shared = np.repeat(np.arange(len(by_row)), run_counts)[is_shared]
        shared_counts = np.bincount(row_of_shared, minlength=len(by_row))
        may_be_copy = (run_counts > 0) & (shared_counts >= SHARE * run_counts - 1e-9)
        return cls(by_row, all_runs[is_shared], row_of_shared, may_be_copy)


def _find_near_copies(
    runs: _Runs, is_query: np.ndarray, is_candidate: np.ndarray
) -> Iterator[tuple[int, list[int]]]:
    """Yield query rows, each with the candidate rows that hold most of its runs.

    Only the shared runs are indexed, and a query that cannot match is skipped.
    """
    from SetSimilaritySearch import SearchIndex

    is_pending = is_query & runs.may_be_copy
    sought_runs = runs.shared[is_pending[runs.row_of_shared]]
    is_indexed = pd.Index(runs.shared).isin(sought_runs) & is_candidate[runs.row_of_shared]
    indexed_runs = pd.Series(runs.shared[is_indexed]).groupby(runs.row_of_shared[is_indexed]).agg(list)
    if indexed_runs.empty:
        return
    index = SearchIndex(indexed_runs.tolist(), "containment", SHARE)
    indexed_rows = indexed_runs.index.tolist()

    for row in np.flatnonzero(is_pending).tolist():
        if not is_pending[row]:
            continue
        near_rows = [indexed_rows[place] for place, _ in index.query(runs.by_row[row].tolist())]
        if len(near_rows) > _CROWD:
            is_pending[near_rows] = False
        yield row, near_rows


def first_near_copies(texts: pd.Series) -> np.ndarray:
    """Return for each row the first of the rows that a chain of copies and near-copies joins it to."""
    from scipy.cluster.hierarchy import DisjointSet

    first_rows = first_copies(texts)
    rows = range(len(first_rows))
    is_first = first_rows == np.arange(len(first_rows))
    groups = DisjointSet(rows)
    for row, near_rows in _find_near_copies(_Runs.of(texts.where(is_first, "")), is_first, is_first):
        for near_row in near_rows:
            groups.merge(row, near_row)
    group_of_row = np.array([groups[row] for row in first_rows.tolist()])
    return pd.Series(rows).groupby(group_of_row).transform("min").to_numpy()


def count_near_crossing(sample: pd.DataFrame) -> int:
    """Count the validation rows that are no copy of a training row, but a near-copy."""
    first_rows = first_copies(sample["text"])
    is_validation = (sample["part"] == "validation").to_numpy()
    repeats_training_row = pd.Index(np.where(is_validation, -1, first_rows)).duplicated()
    is_candidate = ~is_validation & ~repeats_training_row
    is_query = is_validation & ~np.isin(first_rows, first_rows[~is_validation])
    runs = _Runs.of(sample["text"].where(is_query | is_candidate, ""))

    # One near-copy settles a text. Most copies of a form letter find theirs among the first few candidates,
    # and are then not compared with all the others.
    candidate_numbers = np.cumsum(is_candidate)
    is_unsettled = is_query.copy()
    tried = 0
    while tried < candidate_numbers[-1] and is_unsettled.any():
        up_to = max(_FIRST_CANDIDATES, _GROWTH * tried)
        in_this_round = is_candidate & (candidate_numbers > tried) & (candidate_numbers <= up_to)
        settled = [
            row for row, near_rows in _find_near_copies(runs, is_unsettled, in_this_round) if near_rows
        ]
        is_unsettled[settled] = False
        tried = up_to
    return int((is_query & ~is_unsettled).sum())


def near_copy_warning(sample: pd.DataFrame) -> str:
    """Return a warning of the near-copies that cross the split. It is empty if none does."""
    count = count_near_crossing(sample)
    if not count:
        return ""
    validation_rows = (sample["part"] == "validation").sum()
    advice = "The given split is kept." if "held_out" in sample else "Set 'validation.duplicates: near'."
    return (
        f"{count:,} of {validation_rows:,} validation texts share {SHARE:.0%} or more "
        f"of their runs of {RUN_WORDS} words with a training text, which inflates the scores. {advice}"
    )
