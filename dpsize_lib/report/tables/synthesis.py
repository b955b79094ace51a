"""The table of what each synthesizer's file is good for, and of what it gives away."""

import pandas as pd

from dpsize_lib.formats.table import Table
from dpsize_lib.report.tables.cells import HEADINGS
from dpsize_lib.report.tables.measures import wide_table

_HEADINGS = {
    "utility_on_original": HEADINGS["utility_on_original"],
    "corpus_fit": "Fit",
    "corpus_fit_real": "Fit of real texts",
    "corpus_fit_pool": "Fit of the pool",
    "labels_lost": "Labels lost",
    "membership": "Membership",
    "membership_ceiling": "Its ceiling",
    "membership_hits": "Hits at 1%",
    "membership_hits_ceiling": "Their ceiling",
    "copied": "Copied",
}
_NOTE = (
    "Rows: the real ones that the file was made from. The rest is in percent, with 95% intervals. "
    "Utility on real text: the accuracy of a model trained on the file. Fit: "
    "real texts that have a text on their subject in the file, or in as many real or pool texts. "
    "Labels lost: rows whose label the file lacks. Membership: an attacker's hits less its false alarms, and "
    "its hits at 1% false alarms. A ceiling is the most that the guarantee allows. Copied: rows of which the "
    "file has a run of eight words or an identifier."
)


def synthesis_table(synthetic: pd.DataFrame) -> Table:
    """Return a row for each synthesizer and size."""
    exact = ["labels_lost", "membership_ceiling", "membership_hits_ceiling"]
    return wide_table("Synthetic files", synthetic, _HEADINGS, _NOTE, exact)
