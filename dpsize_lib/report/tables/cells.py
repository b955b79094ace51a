"""How a measure, a variant's name and their flags are written in every table."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, VARIANT_FLAGS, split_flags, variant_flags
from dpsize_lib.analysis.selection import MeasureRow
from dpsize_lib.config import number_label
from dpsize_lib.formats.table import Cell, fixed

Cells = list[Cell | str]
"""One row of a table, or its header."""
HEADINGS = {
    "utility": "Utility",
    "utility_on_original": "Utility on real text",
    "strongest": "Strongest attacker",
    "gamma_strongest": "Gamma, strongest",
    "reid_1": "Found first",
    "linked": "Linked",
    "words_recovered": "Words read back",
}
"""The one name of each metric that stands in several tables."""
HIGHEST_NOTE = (
    "A second figure in a cell is the highest that any attacker reached: at another size, by pooling the "
    "texts of one author or group, or on the whole file with its labels."
)


def interval_text(low: float, high: float, decimals: int) -> str:
    """Return an interval as in "1.2 to 3.4", or "unbounded"."""
    if not math.isfinite(high - low):
        return "unbounded"
    return f"{fixed(low, decimals)} to {fixed(high, decimals)}"


def with_interval(value: float, low: float, high: float, decimals: int = 1) -> str:
    """Return a value with its interval in brackets, or "n/a" if there is no value."""
    if math.isnan(value):
        return "n/a"
    return f"{fixed(value, decimals)} ({interval_text(low, high, decimals)})"


def fixed_or_blank(value: float, decimals: int) -> str:
    """Return a number that need not exist, and nothing if it does not."""
    return "" if pd.isna(value) else fixed(value, decimals)


def marks(flags: Sequence[str]) -> str:
    """Return the footnote letters of these flags."""
    return ",".join(FLAGS[name].mark for name in flags)


def score_marks(flags: str) -> str:
    """Return the letters for a cell of a `flags` column, without those that the variant's name carries."""
    return marks([name for name in split_flags(flags) if name not in VARIANT_FLAGS])


def variant_cell(name: str, *flags: str) -> Cell:
    """Return a variant's name, marked with what holds for all of it in these cells of a `flags` column."""
    return Cell(name, marks=marks(variant_flags(*flags)))


def name_cells(row: MeasureRow) -> Cells:
    """Return the dataset and the marked variant, with which most tables begin a row."""
    return [row.dataset, variant_cell(row.variant, row.flags)]


def measure_cell(row: MeasureRow | None) -> Cell | str:
    """Return a measure with its interval and marks, or an empty cell if it was not taken."""
    if row is None:
        return ""
    if not row.metric.startswith("gamma"):
        text = with_interval(row.value, row.low, row.high)
    elif "not_measurable" in split_flags(row.flags):
        text = "not measurable"
    else:
        text = with_interval(row.value, row.low, row.high, decimals=2)
    return Cell(text, marks=score_marks(row.flags))


def with_highest(cell: Cell | str, highest: float, how: str) -> Cell | str:
    """Return an attack's cell with the higher result that `analysis.headlines` found, if there is one."""
    if math.isnan(highest):
        return cell
    if isinstance(cell, str):
        cell = Cell(cell)
    return replace(cell, aside=f"{fixed(highest, 1)} {how}")


def highest_notes(rows: Sequence[Cells]) -> list[str]:
    """Return the note on the higher results, if any of these rows of a table has one."""
    has_any = any(isinstance(cell, Cell) and cell.aside for row in rows for cell in row)
    return [HIGHEST_NOTE] if has_any else []


def flag_notes(rows: pd.DataFrame, only: Sequence[str] = tuple(FLAGS)) -> list[str]:
    """Return the footnote of each flag that these rows have."""
    return [FLAGS[name].footnote for name in split_flags(*rows["flags"]) if name in only]


def with_number_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with its sizes and budgets spelled as in file names."""
    labels = {}
    for column in ("split", "epsilon"):
        if column in frame:
            labels[column] = frame[column].map(number_label, na_action="ignore")
    return frame.assign(**labels)


def grouped_by_variant(rows: pd.DataFrame) -> pd.DataFrame:
    """Bring each dataset's rows together, and within it each variant's, in the order of first appearance."""
    numbered = rows.assign(
        dataset_order=pd.factorize(rows["dataset"])[0],
        variant_order=rows.groupby(["dataset", "variant"], sort=False).ngroup(),
    )
    return numbered.sort_values(["dataset_order", "variant_order"], kind="stable")[list(rows)]
