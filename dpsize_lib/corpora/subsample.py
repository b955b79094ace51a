"""The subsample stage: nested prefixes of one seeded shuffle, split into training and validation rows."""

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
    # RandomState, because numpy promises that its stream never changes.
    return np.random.RandomState(seed).permutation(count)


def _part_of(count: int, share: float) -> int:
    return int(count * Fraction(str(share)))


def split_counts(
    total: int, size: float, validation: ValidationSettings, dataset: str, fixed: int | None = None
) -> tuple[int, int]:
    """The training and validation rows at one size. A size applies to what a fixed validation set leaves."""
    if fixed is None:
        fixed = _part_of(total, validation.share) if validation.mode == "fixed" else 0
    pool = total - fixed
    drawn = _part_of(pool, size) if size <= 1 else int(size)
    if drawn > pool:
        beside = f" beside its {fixed} validation rows" if fixed else ""
        raise DpsizeError(f"sizes asks for {drawn} rows, but dataset '{dataset}' has {pool}{beside}.")
    held = 0 if validation.mode == "fixed" else _part_of(drawn, validation.share)
    train, held = drawn - held, held + fixed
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


def _fill(order: np.ndarray, group_sizes: np.ndarray, wanted: int) -> np.ndarray:
    """Marks whole groups in this order, passing over those that no longer fit."""
    chosen = np.zeros(len(order), dtype=bool)
    for row in order[group_sizes[order] > 0].tolist():
        if not wanted:
            break
        if group_sizes[row] <= wanted:
            chosen[row], wanted = True, wanted - group_sizes[row]
    return chosen


def subsample(
    frame: pd.DataFrame, size: float, validation: ValidationSettings, seed: int, dataset: str
) -> pd.DataFrame:
    """To keep duplicates together, `validation` must say so and `frame` must hold the original texts.

    Copies follow their first row, so that a large group is no likelier to be held out than a small one.
    """
    total, order = len(frame), shuffled(len(frame), seed)
    find = {"together": first_copies, "near": first_near_copies}.get(validation.duplicates or "apart")
    firsts = find(frame["text"]) if find else np.arange(total)
    wanted, group_sizes = _part_of(total, validation.share), np.bincount(firsts, minlength=total)
    group_sizes[group_sizes > max(10, wanted / 20)] = 0  # one text must not decide the scores
    if validation.mode == "fixed":
        is_held = (
            frame["held_out"].to_numpy() if "held_out" in frame else _fill(order, group_sizes, wanted)[firsts]
        )
        if wanted and not is_held.any():
            _refuse_duplicates(firsts, dataset)
        order = order[np.argsort(~is_held[order], kind="stable")]
        rows = order[: sum(split_counts(total, size, validation, dataset, int(is_held.sum())))]
    else:
        if not group_sizes.any():
            _refuse_duplicates(firsts, dataset)
        # Every tenth row at a share of 0.1, so that a row keeps its part as the sample grows.
        share, is_held = Fraction(str(validation.share)), np.empty(total, dtype=bool)
        is_held[order] = (
            np.diff([count * share.numerator // share.denominator for count in range(total + 1)]) > 0
        )
        is_held, rows = (
            (is_held & (group_sizes > 0))[firsts],
            order[: sum(split_counts(total, size, validation, dataset))],
        )
        _require_rows(int((~is_held[rows]).sum()), int(is_held[rows].sum()), size, dataset)
    return frame.iloc[rows].assign(part=np.where(is_held[rows], "validation", "train"))


def with_texts(frame: pd.DataFrame, rewrites: pd.DataFrame, source: object) -> pd.DataFrame:
    """`frame` with each text replaced by the rewrite that has its id."""
    found = positions(frame["id"], rewrites["id"], source)
    if extra := len(rewrites) - len(frame):
        raise DpsizeError(f"{source} holds {extra} ids that its dataset lacks. Delete it and run again.")
    return frame.assign(text=rewrites["text"].array[found])


def row_counts(sample: pd.DataFrame, validation: ValidationSettings) -> dict[str, int]:
    """`rows` is the size as a number of rows, which a fixed validation set is no part of."""
    train = int((sample["part"] == "train").sum())
    rows = train if validation.mode == "fixed" else len(sample)
    return {"rows": rows, "train_rows": train, "validation_rows": len(sample) - train}
