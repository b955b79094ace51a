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
    bins: pd.DataFrame
    """The bins that hold observations: `bin`, `from_rows`, `to_rows`, `observations`."""
    kruskal_h: float
    kruskal_p: float
    dunn: pd.DataFrame
    """Unadjusted p-values, with bins as index and columns. Empty where the tests cannot be run."""

    @property
    def holm(self) -> pd.DataFrame:
        """The same, corrected for the number of pairs."""
        values, pairs = np.eye(len(self.dunn)), np.triu_indices(len(self.dunn), 1)
        if len(self.dunn):
            values[pairs] = values.T[pairs] = multipletests(self.dunn.to_numpy()[pairs], method="holm")[1]
        return pd.DataFrame(values, self.dunn.index, self.dunn.columns)


def compare_sizes(rows: pd.DataFrame) -> SizeTests:
    numbers = pd.cut(np.log(rows["rows"]), BINS, labels=False) + 1 if len(rows) else []
    binned = rows.assign(bin=numbers)
    groups = binned.groupby("bin")
    bins = groups["rows"].agg(from_rows="min", to_rows="max", observations="size").reset_index()
    if len(bins) < 2 or rows["gamma"].nunique() < 2:
        return SizeTests(bins, np.nan, np.nan, pd.DataFrame())
    h, p = kruskal(*(gains for _, gains in groups["gamma"]))
    dunn = posthoc_dunn(binned[["gamma", "bin"]], val_col="gamma", group_col="bin", sort=True)
    return SizeTests(bins, h, p, dunn)
