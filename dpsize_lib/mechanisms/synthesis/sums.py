"""Sums over a corpus in which each person has a bounded weight, however many rows and labels they have."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from dpsize_lib.mechanisms.synthesis.calibration import GRID, MOST_LABELS

if TYPE_CHECKING:
    from scipy import sparse

_ROWS_AT_ONCE = 2048


class Statistic(NamedTuple):
    """A vector for each text, which is added up within each label."""

    name: str
    share: float
    """Its part of what the counts leave of the budget."""
    features: Callable[[list[str]], "np.ndarray | sparse.csr_array"]
    """It returns a row for each text, which must depend on that text alone."""


def label_counts(rows: pd.DataFrame) -> pd.Series:
    """Return each label's persons in units of 1 / GRID, in the order of the labels' names.

    A person divides a weight of one among their labels, by their rows of each.
    """
    cells = rows.groupby(["person", "label"]).size().rename("rows").reset_index()
    cells["weight"] = GRID * cells["rows"] // cells.groupby("person")["rows"].transform("sum")
    most_used_first = cells.sort_values(["rows", "label"], ascending=[False, True])
    counted = most_used_first.groupby("person").head(MOST_LABELS)
    return counted.groupby("label")["weight"].sum()


def _whole_persons(rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield the rows in blocks that divide no person."""
    rows = rows.sort_values("person", kind="stable")
    first_row_of_person = rows["person"].searchsorted(rows["person"])
    for _, block in rows.groupby(first_row_of_person // _ROWS_AT_ONCE):
        yield block


def _add_up(vectors: "sparse.csr_array", groups: np.ndarray, group_count: int) -> "sparse.csr_array":
    """Return the sum of the vectors in each group."""
    from scipy import sparse

    ones = np.ones(len(groups), vectors.dtype)
    membership = sparse.csr_array((ones, (groups, np.arange(len(groups)))), (group_count, len(groups)))
    return membership @ vectors


def _features(statistic: Statistic, texts: list[str]) -> "sparse.csr_array":
    """Return the texts' vectors, a few at a time, since one person may have most of a corpus's rows."""
    from scipy import sparse

    parts = []
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        parts.append(sparse.csr_array(statistic.features(texts[start : start + _ROWS_AT_ONCE]), dtype=float))
    return sparse.vstack(parts, format="csr")


def _block_sums(block: pd.DataFrame, labels: pd.Index, statistic: Statistic) -> np.ndarray:
    """Return the clipped sums of some whole persons. A cell is one person's rows of one label."""
    persons = pd.factorize(block["person"])[0]
    cells, cell_of_row = np.unique(
        persons * len(labels) + labels.get_indexer(block["label"]), return_inverse=True
    )
    person_of_cell, label_of_cell = np.divmod(cells, len(labels))
    by_cell = _add_up(_features(statistic, block["text"].tolist()), cell_of_row, len(cells))

    norms = np.sqrt(np.bincount(person_of_cell, by_cell.power(2).sum(axis=1)))
    scales = GRID * (1 - 1e-9) / np.maximum(1, norms)  # The margin covers rounding in the norm.
    # Conversion to integers rounds towards zero, so it cannot lengthen a vector.
    on_grid = by_cell.multiply(scales[person_of_cell, None]).tocsr().astype(np.int64)
    return _add_up(on_grid, label_of_cell, len(labels)).toarray()


def clipped_sums(rows: pd.DataFrame, labels: list[str], statistic: Statistic) -> np.ndarray:
    """Return a row of sums for each of these labels, in units of 1 / GRID. Each label must have a row.

    All that one person adds, to all labels together, has a Euclidean norm of at most GRID.
    """
    blocks = _whole_persons(rows[rows["label"].isin(labels)])
    sums = _block_sums(next(blocks), pd.Index(labels), statistic)
    for block in blocks:
        sums += _block_sums(block, pd.Index(labels), statistic)
    return sums
