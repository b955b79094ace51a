"""Whether gamma differs between five equal bins of log size: Kruskal-Wallis, then Dunn's test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scikit_posthocs import posthoc_dunn
from scipy.stats import kruskal
from statsmodels.stats.multitest import multipletests

BINS = 5


@dataclass(frozen=True)
class SizeTests:
    """The test of all bins together, and that of each pair of bins."""

    bins: pd.DataFrame
    """The bins that hold observations: `bin`, `from_rows`, `to_rows`, `observations`."""
    kruskal_h: float
    kruskal_p: float
    dunn: pd.DataFrame
    """Unadjusted p-values, with bins as index and columns. It is empty where the tests cannot be run."""

    @property
    def holm(self) -> pd.DataFrame:
        """Dunn's p-values, corrected for the number of pairs."""
        bin_count = len(self.dunn)
        p_values = np.eye(bin_count)
        if bin_count:
            pairs = np.triu_indices(bin_count, 1)
            corrected = multipletests(self.dunn.to_numpy()[pairs], method="holm")[1]
            p_values[pairs] = corrected
            p_values.T[pairs] = corrected
        return pd.DataFrame(p_values, self.dunn.index, self.dunn.columns)


def compare_sizes(rows: pd.DataFrame) -> SizeTests:
    """Sort the observations into bins of log size, and test whether gamma differs between them."""
    bin_numbers = []
    if len(rows):
        bin_numbers = pd.cut(np.log(rows["rows"]), BINS, labels=False) + 1
    binned = rows.assign(bin=bin_numbers)
    groups = binned.groupby("bin")
    bins = groups["rows"].agg(from_rows="min", to_rows="max", observations="size").reset_index()
    if len(bins) < 2 or rows["gamma"].nunique() < 2:
        return SizeTests(bins, np.nan, np.nan, pd.DataFrame())
    gains_by_bin = [gains for _, gains in groups["gamma"]]
    kruskal_h, kruskal_p = kruskal(*gains_by_bin)
    dunn = posthoc_dunn(binned[["gamma", "bin"]], val_col="gamma", group_col="bin", sort=True)
    return SizeTests(bins, kruskal_h, kruskal_p, dunn)
