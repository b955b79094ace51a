"""A finished study, as a notebook sees it."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import pandas as pd

from dpsize_lib.disk.storage import read_csv
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.formats.table import Table
from dpsize_lib.report.tables.by_epsilon import by_epsilon_table
from dpsize_lib.report.tables.synthesis import synthesis_table
from dpsize_lib.store.paths import ORIGINAL, RECEIPTS
from dpsize_lib.store.receipts import read_receipt, stored_name

_NAMES = (
    "dataset",
    "variant",
    "mechanism",
    "classifier",
    "attacker",
    "corpus",
    "group",
    "flags",
    "not_tried",
)
"""Columns of text, whatever they look like."""


@dataclass(frozen=True, eq=False)
class Result:
    """The measures, tables and findings of a finished study."""

    folder: Path
    measures: pd.DataFrame = field(repr=False)
    """Every measure with its interval, as in tables/measures.csv."""
    findings: str = field(repr=False)
    """The report's verdict, findings and warnings, one to a line."""

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def table(self, name: str) -> pd.DataFrame:
        """Return any table in the folder tables/, such as 'attacks' or 'fidelity'."""
        return _read_table(self.folder, name)

    def _overview(self) -> list[Table]:
        """Return the table of the synthesizers and that of the rewriters, as far as the study has any."""
        tables = []
        measures = self.measures.fillna({"flags": "", "classifier": ""})
        synthesizers = measures.loc[measures["metric"] == "labels_lost", "variant"]
        is_synthetic = measures["variant"].isin(synthesizers)
        if is_synthetic.any():
            tables.append(synthesis_table(measures[is_synthetic].assign(group="", draws=None)))
        has_rewriters = (measures.loc[~is_synthetic, "variant"] != ORIGINAL).any()
        if has_rewriters and any(self.folder.glob("tables/by_epsilon*.csv")):
            tables.append(by_epsilon_table(self.table("by_epsilon").fillna({"flags": ""})))
        return tables

    def __str__(self) -> str:
        tables = [table.markdown() for table in self._overview()]
        return "\n".join([*tables, self.findings, f"The report is {self.report}"])

    def _repr_html_(self) -> str:
        lines = [*filter(None, self.findings.splitlines()), f"The report is {self.report}"]
        tables = [table.html() for table in self._overview()]
        paragraphs = [f"<p>{escape(line)}</p>" for line in lines]
        return "".join(tables + paragraphs)


def _require_unchanged(table: Path, folder: Path) -> None:
    """Stop if a table is not as its job wrote it, since half of a CSV reads as a whole one."""
    name = stored_name(table, folder)
    first_outputs = [folder / "tables" / path.stem for path in (folder / RECEIPTS / "tables").glob("*.json")]
    for first_output in first_outputs:
        receipt = read_receipt(first_output, folder)
        if receipt and name in receipt.outputs and not receipt.outputs[name].is_still(table):
            raise DpsizeError(f"{table} was cut short or edited. 'dpsize run' writes it again.")


def _read_table(folder: Path, name: str) -> pd.DataFrame:
    tables = {path.stem: path for path in sorted(folder.glob("tables/*.csv"))}
    path = tables.get(f"{name}-study", tables.get(name))
    if not path:
        raise DpsizeError(f"{folder} has no table '{name}'. {suggest(name, tables)}")
    _require_unchanged(path, folder)
    return read_csv(path, _NAMES)


def load(folder: Path | str) -> Result:
    """Return the study that last finished in a results folder. It needs no configuration and no source."""
    folder = Path(folder).expanduser()
    if not (folder / "findings.txt").is_file():
        raise DpsizeError(f"{folder} holds no finished study. Give the folder that has report.html.")
    return Result(folder, _read_table(folder, "measures"), (folder / "findings.txt").read_text("utf-8"))
