"""Tables of the regression and of the tests between size bins."""

from dataclasses import dataclass

import pandas as pd

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.observations import Observations
from dpsize_lib.analysis.posthoc import BINS, SizeTests, compare_sizes
from dpsize_lib.analysis.regression import Regression, regress
from dpsize_lib.formats.table import Cell, Table, fixed, p_value
from dpsize_lib.report.tables.cells import Cells

_COUNT_PHRASES = {
    "observations_noise": "come from rewrites that are unreadable",
    "observations_unstable": "are unstable",
    "observations_no_guarantee": "come from variants with no guarantee",
    "left_out_undefined": "more were left out because gamma is undefined",
    "left_out_one_class": "more were left out because an attacker predicted one class",
}


@dataclass(frozen=True)
class Statistics:
    """The paper's statistics of a study's gammas."""

    observations: Observations
    regression: Regression
    tests: SizeTests

    @classmethod
    def of(cls, observations: Observations) -> "Statistics":
        """Run the regression and the tests between sizes."""
        return cls(observations, regress(observations.rows), compare_sizes(observations.rows))

    def _counts(self) -> dict[str, int]:
        """Count the observations, the doubtful ones among them, and those that were left out."""
        rows = self.observations.rows
        return {
            "observations": len(rows),
            "observations_noise": int(has_flag(rows, "noise").sum()),
            "observations_unstable": int(has_flag(rows, "unstable").sum()),
            "observations_no_guarantee": int(has_flag(rows, "no_guarantee").sum()),
            "left_out_undefined": self.observations.undefined,
            "left_out_one_class": self.observations.one_class,
        }

    def coverage(self) -> str:
        """Return a sentence on what the statistics rest on."""
        counts = self._counts()
        parts = [f"{counts['observations']} observations"]
        for name, phrase in _COUNT_PHRASES.items():
            if counts[name]:
                parts.append(f"{counts[name]} {phrase}")
        return "; ".join(parts) + "."

    def summary(self) -> pd.DataFrame:
        """Return the single figures and the dropped terms, for programs to read."""
        figures = self._counts() | {
            "r_squared": self.regression.r_squared,
            "kruskal_h": self.tests.kruskal_h,
            "kruskal_p": self.tests.kruskal_p,
            "empty_bins": BINS - len(self.tests.bins),
        }
        dropped = {f"dropped:{term}": reason for term, reason in self.regression.dropped.items()}
        return pd.DataFrame((figures | dropped).items(), columns=["statistic", "value"], dtype=object)

    def regression_table(self) -> Table:
        """Return the regression's terms, with a note on each reason for which some were dropped."""
        fit = self.regression
        rows = [
            [row.term, fixed(row.coef, 4), fixed(row.std_err, 3), fixed(row.t, 3), p_value(row.p)]
            for row in fit.table.itertuples()
        ]
        terms_by_reason: dict[str, list[str]] = {}
        for term, reason in fit.dropped.items():
            terms_by_reason.setdefault(reason, []).append(term)
        notes = [f"R-squared {fixed(fit.r_squared, 3)}. {self.coverage()}"]
        for reason, terms in terms_by_reason.items():
            notes.append(f"Dropped {', '.join(terms)}: {reason}.")
        header = ["Term", "Coefficient", "Std. error", "t", "p"]
        without_rows = f"No regression was fitted, since it needs three observations: {self.coverage()}"
        title = "OLS regression of mean gamma"
        return Table(title, fit.table, header, rows, notes, without_rows=without_rows)

    def _dunn_notes(self, holm: bool) -> list[str]:
        """Return the test of all bins together, and what to bear in mind about the bins."""
        if self.tests.dunn.empty:
            notes = ["The tests need two size bins, and gammas that differ."]
        else:
            adjusted = "adjusted" if holm else "not adjusted"
            notes = [
                f"Kruskal-Wallis H {self.tests.kruskal_h:.2f}, p {p_value(self.tests.kruskal_p)}. "
                f"Dunn's p-values are {adjusted} for multiple tests; bold: below 0.05."
            ]
        if self.observations.rows["dataset"].nunique() > 1:
            notes.append("The bins pool all datasets, so a difference can be one between datasets.")
        empty_bins = BINS - len(self.tests.bins)
        if empty_bins:
            notes.append(f"Empty bins dropped: {empty_bins} of {BINS}.")
        return notes

    def dunn_table(self, holm: bool = False) -> Table:
        """Return the p-value of each pair of size bins, with or without Holm's correction."""
        bins = self.tests.bins
        p_values = self.tests.holm if holm else self.tests.dunn
        rows = []
        for row in bins.itertuples():
            cells: Cells = [str(row.bin), f"{row.from_rows:,} to {row.to_rows:,}", str(row.observations)]
            for other_bin in p_values.columns:
                p = p_values.loc[row.bin, other_bin]
                cells.append(Cell(p_value(p), bold=p < 0.05))
            rows.append(cells)
        title = "Dunn's test of mean gamma between bins of log size"
        if holm:
            title += ", with Holm's correction"
        header = ["Bin", "Rows", "Observations", *map(str, p_values.columns)]
        data = bins.join(p_values, on="bin")
        notes = self._dunn_notes(holm)
        return Table(title, data, header, rows, notes, text_columns=2, without_rows=notes[0])
