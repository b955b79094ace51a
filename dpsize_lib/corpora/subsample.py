"""A dataset's sizes: nested prefixes of one seeded shuffle, split into training and validation rows."""

from fractions import Fraction
from typing import NoReturn

import numpy as np
import pandas as pd

from dpsize_lib.config import number_label
from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.corpora.near_copies import first_near_copies
from dpsize_lib.disk.storage import positions
from dpsize_lib.errors import DpsizeError


def shuffled(count: int, seed: int) -> np.ndarray:
    """Return a seeded permutation. It uses RandomState, whose stream numpy promises never to change."""
    return np.random.RandomState(seed).permutation(count)


def _part_of(count: int, share: float) -> int:
    return int(count * Fraction(str(share)))


def split_counts(
    total: int, size: float, validation: ValidationSettings, dataset: str, fixed: int | None = None
) -> tuple[int, int]:
    """Count the training and validation rows. A size applies to what a fixed validation set leaves."""
    if fixed is None:
        fixed = _part_of(total, validation.share) if validation.mode == "fixed" else 0
    pool = total - fixed
    drawn = _part_of(pool, size) if size <= 1 else int(size)
    if drawn > pool:
        beside = f" beside its {fixed} validation rows" if fixed else ""
        raise DpsizeError(f"sizes asks for {drawn} rows, but dataset '{dataset}' has {pool}{beside}.")
    held_from_drawn = 0 if validation.mode == "fixed" else _part_of(drawn, validation.share)
    train = drawn - held_from_drawn
    held = fixed + held_from_drawn
    _require_rows(train, held, size, dataset)
    return train, held


def _require_rows(train: int, held: int, size: float, dataset: str) -> None:
    if train < 2 or held < 1:
        raise DpsizeError(
            f"The size {number_label(size)} leaves dataset '{dataset}' {train} training and {held} "
            "validation rows, and at least 2 and 1 are needed. Raise 'sizes' or 'validation.share'."
        )


def _refuse_duplicates(firsts: np.ndarray, dataset: str) -> NoReturn:
    raise DpsizeError(
        f"Dataset '{dataset}' is all duplicates (rows: {len(firsts):,}, distinct texts: "
        f"{len(np.unique(firsts)):,}). Copies stay on one side of the split, so no row is left for "
        "validation. Check that 'text' names the right column, or remove the copies."
    )


def _first_rows(texts: pd.Series, duplicates: str | None) -> np.ndarray:
    """Return for each row the first row of its group of copies. Rows that stay 'apart' are their own."""
    if duplicates == "together":
        return first_copies(texts)
    if duplicates == "near":
        return first_near_copies(texts)
    return np.arange(len(texts))


def _fill(order: np.ndarray, group_sizes: np.ndarray, wanted: int) -> np.ndarray:
    """Mark the first rows of groups in this order until `wanted` rows are in them, skipping any too large."""
    chosen = np.zeros(len(order), dtype=bool)
    for row in order[group_sizes[order] > 0].tolist():
        if not wanted:
            break
        if group_sizes[row] <= wanted:
            chosen[row] = True
            wanted -= group_sizes[row]
    return chosen


def _evenly_spaced(order: np.ndarray, share: float) -> np.ndarray:
    """Mark a share of the rows at even steps in this order, so that each keeps its mark in any prefix."""
    fraction = Fraction(str(share))
    marked_so_far = [count * fraction.numerator // fraction.denominator for count in range(len(order) + 1)]
    is_marked = np.empty(len(order), dtype=bool)
    is_marked[order] = np.diff(marked_so_far) > 0
    return is_marked


def subsample(
    frame: pd.DataFrame, size: float, validation: ValidationSettings, seed: int, dataset: str
) -> pd.DataFrame:
    """Return the rows of one size in seeded order, with a column `part` that is 'train' or 'validation'.

    `frame` must hold the original texts. Copies follow their first row, so that a large group is no
    likelier to be held out than a small one.
    """
    total = len(frame)
    order = shuffled(total, seed)
    firsts = _first_rows(frame["text"], validation.duplicates)
    wanted = _part_of(total, validation.share)
    group_sizes = np.bincount(firsts, minlength=total)
    group_sizes[group_sizes > max(10, wanted / 20)] = 0  # One text must not decide the scores.
    if validation.mode == "fixed":
        if "held_out" in frame:
            is_held = frame["held_out"].to_numpy()
        else:
            is_held = _fill(order, group_sizes, wanted)[firsts]
        if wanted and not is_held.any():
            _refuse_duplicates(firsts, dataset)
        held_first = order[np.argsort(~is_held[order], kind="stable")]
        rows = held_first[: sum(split_counts(total, size, validation, dataset, int(is_held.sum())))]
    else:
        if not group_sizes.any():
            _refuse_duplicates(firsts, dataset)
        is_held = (_evenly_spaced(order, validation.share) & (group_sizes > 0))[firsts]
        rows = order[: sum(split_counts(total, size, validation, dataset))]
        _require_rows(int((~is_held[rows]).sum()), int(is_held[rows].sum()), size, dataset)
    return frame.iloc[rows].assign(part=np.where(is_held[rows], "validation", "train"))


def with_texts(frame: pd.DataFrame, rewrites: pd.DataFrame, source: object) -> pd.DataFrame:
    """Return `frame` with each text replaced by the rewrite that has its id."""
    found = positions(frame["id"], rewrites["id"], source)
    if extra := len(rewrites) - len(frame):
        raise DpsizeError(f"{source} holds {extra} ids that its dataset lacks. Delete it and run again.")
    return frame.assign(text=rewrites["text"].array[found])


def row_counts(sample: pd.DataFrame, validation: ValidationSettings) -> dict[str, int]:
    """Return a sample's counts. `rows` is its size, which a fixed validation set is no part of."""
    train = int((sample["part"] == "train").sum())
    rows = train if validation.mode == "fixed" else len(sample)
    return {"rows": rows, "train_rows": train, "validation_rows": len(sample) - train}
