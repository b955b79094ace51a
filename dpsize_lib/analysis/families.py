"""Utility on real text against size, which rewriters and synthesizers can both be compared by."""

import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.selection import select
from dpsize_lib.store.paths import ORIGINAL


def utility_on_real_text(measures: pd.DataFrame, synthetic: pd.DataFrame) -> pd.DataFrame:
    """Return the accuracy of each variant that is no control, and of the originals, at each size.

    Only the datasets that have a synthesizer are in it.
    """
    measures = measures[measures["dataset"].isin(synthetic["dataset"])]
    originals = select(measures[measures["variant"] == ORIGINAL], "utility")
    rewrites = select(measures, "utility_on_original")
    rows = pd.concat([originals, select(synthetic, "utility_on_original"), rewrites], ignore_index=True)
    return rows[~has_flag(rows, "control")].sort_values("rows", kind="stable")


def first_useful_size(utility: pd.DataFrame, variant: str, least_share: float) -> int | None:
    """Return the fewest rows from which on a variant surely keeps a share of the originals' lead on a guess.

    `utility` is one dataset's part of `utility_on_real_text`.
    """
    originals = utility[utility["variant"] == ORIGINAL].set_index("split")
    needed = originals["chance"] + least_share * originals["advantage"].clip(lower=0)
    first_rows = None
    for row in utility[utility["variant"] == variant].iloc[::-1].itertuples():
        if not (row.low >= needed[row.split] and row.advantage_low > 0):
            break
        first_rows = row.rows
    return first_rows
