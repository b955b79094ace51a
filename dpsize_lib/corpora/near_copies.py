"""Texts that are nearly the same: most of the runs of five words in one stand in the other too."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from dpsize_lib.corpora.duplicates import first_copies, plain_words

RUN_WORDS = 5
SHARE = 0.8
_CROWD = 100
"""A text with more near-copies than this stands for them all, or a form letter would cost their square."""


def _hash_runs(text: str) -> np.ndarray:
    """Return a hash for each distinct run of words in a text."""
    words = plain_words(text)
    shifted = [words[start:] for start in range(RUN_WORDS)]
    runs = zip(*shifted, strict=False)
    return np.fromiter(set(map(hash, runs)), np.int64)


def _find_near_copies(
    texts: Iterable[str], is_query: np.ndarray, is_candidate: np.ndarray
) -> Iterator[tuple[int, list[int]]]:
    """Yield query rows, each with the candidate rows that hold most of its runs.

    Few texts share any runs, so only the shared ones are indexed, and a query that cannot match is skipped.
    """
    from SetSimilaritySearch import SearchIndex

    runs_by_row = [_hash_runs(text) for text in texts]
    run_counts = np.array([len(runs) for runs in runs_by_row])
    all_runs = np.concatenate(runs_by_row)
    row_of_run = np.repeat(np.arange(len(runs_by_row)), run_counts)

    is_shared = pd.Index(all_runs).duplicated(keep=False)
    shared_counts = np.bincount(row_of_run, is_shared, len(runs_by_row))
    is_pending = is_query & (run_counts > 0) & (shared_counts >= SHARE * run_counts - 1e-9)

    sought_runs = all_runs[is_pending[row_of_run] & is_shared]
    is_indexed = pd.Index(all_runs).isin(sought_runs) & is_candidate[row_of_run]
    indexed_runs = pd.Series(all_runs[is_indexed]).groupby(row_of_run[is_indexed]).agg(list)
    if indexed_runs.empty:
        return
    index = SearchIndex(indexed_runs.tolist(), "containment", SHARE)
    indexed_rows = indexed_runs.index.tolist()

    for row in np.flatnonzero(is_pending).tolist():
        if not is_pending[row]:
            continue
        near_rows = [indexed_rows[place] for place, _ in index.query(runs_by_row[row].tolist())]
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
    for row, near_rows in _find_near_copies(texts.where(is_first, ""), is_first, is_first):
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
    texts = sample["text"].where(is_query | is_candidate, "")
    return sum(1 for _, near_rows in _find_near_copies(texts, is_query, is_candidate) if near_rows)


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
