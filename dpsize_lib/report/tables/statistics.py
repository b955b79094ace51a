"""Tables of the regression and of the tests between size bins."""

from dataclasses import dataclass

import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.observations import Observations
from dpsize_lib.analysis.posthoc import BINS, SizeTests, compare_sizes
from dpsize_lib.analysis.regression import Regression, regress
from dpsize_lib.formats.table import Cell, Table, fixed, p_value


@dataclass(frozen=True)
class Statistics:
    observations: Observations
    regression: Regression
    tests: SizeTests

    @classmethod
    def of(cls, observations: Observations) -> "Statistics":
        return cls(observations, regress(observations.rows), compare_sizes(observations.rows))

    def _counts(self) -> dict[str, int]:
        used = self.observations
        return {
            "observations": len(used.rows),
            "observations_noise": int(has_flag(used.rows, "noise").sum()),
            "observations_unstable": int(has_flag(used.rows, "unstable").sum()),
            "observations_no_guarantee": int(has_flag(used.rows, "no_guarantee").sum()),
            "left_out_undefined": used.undefined,
            "left_out_one_class": used.one_class,
        }

    def coverage(self) -> str:
        """A sentence on what the statistics rest on."""
        total, *others = self._counts().values()
        phrases = (
            "come from rewrites that are unreadable",
            "are unstable",
            "come from variants with no guarantee",
            "more were left out because gamma is undefined",
            "more were left out because an attacker predicted one class",
        )
        parts = [f"{count} {phrase}" for count, phrase in zip(others, phrases, strict=True) if count]
        return "; ".join([f"{total} observations", *parts]) + "."

    def summary(self) -> pd.DataFrame:
        """The single figures and the dropped terms, for programs to read."""
        figures = self._counts() | {
            "r_squared": self.regression.r_squared,
            "kruskal_h": self.tests.kruskal_h,
            "kruskal_p": self.tests.kruskal_p,
            "empty_bins": BINS - len(self.tests.bins),
        }
        dropped = {f"dropped:{term}": reason for term, reason in self.regression.dropped.items()}
        return pd.DataFrame((figures | dropped).items(), columns=["statistic", "value"], dtype=object)

    def regression_table(self) -> Table:
        fit = self.regression
        rows = [
            [row.term, fixed(row.coef, 4), fixed(row.std_err, 3), fixed(row.t, 3), p_value(row.p)]
            for row in fit.table.itertuples()
        ]
        notes = [f"R-squared {fixed(fit.r_squared, 3)}. {self.coverage()}"]
        for reason in dict.fromkeys(fit.dropped.values()):
            terms = ", ".join(term for term, why in fit.dropped.items() if why == reason)
            notes.append(f"Dropped {terms}: {reason}.")
        header = ["Term", "Coefficient", "Std. error", "t", "p"]
        return Table("OLS regression of mean gamma", fit.table, header, rows, notes)

    def dunn_table(self, holm: bool = False) -> Table:
        bins, dunn = self.tests.bins, self.tests.holm if holm else self.tests.dunn
        rows: list[list[Cell | str]] = [
            [
                *(str(row.bin), f"{row.from_rows:,} to {row.to_rows:,}", str(row.observations)),
                *(Cell(p_value(dunn.loc[row.bin, b]), bold=dunn.loc[row.bin, b] < 0.05) for b in dunn),
            ]
            for row in bins.itertuples()
        ]
        if dunn.empty:
            notes = ["The tests need two size bins, and gammas that differ."]
        else:
            notes = [
                f"Kruskal-Wallis H {self.tests.kruskal_h:.2f}, p {p_value(self.tests.kruskal_p)}. "
                f"Dunn's p-values are {'' if holm else 'not '}adjusted for multiple tests; bold: below 0.05."
            ]
        if self.observations.rows["dataset"].nunique() > 1:
            notes.append("The bins pool all datasets, so a difference can be one between datasets.")
        if empty := BINS - len(bins):
            notes.append(f"Empty bins dropped: {empty} of {BINS}.")
        header = ["Bin", "Rows", "Observations", *map(str, dunn)]
        title = "Dunn's test of mean gamma between bins of log size" + ", with Holm's correction" * holm
        return Table(title, bins.join(dunn, on="bin"), header, rows, notes, text_columns=2)
