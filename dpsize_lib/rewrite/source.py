"""Reading the texts of a file that is to be rewritten."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pyarrow as pa

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.readers import checked_tables, open_rows, text_column
from dpsize_lib.formats.encoding import ungarbled
from dpsize_lib.formats.values import Batch, Rows


@dataclass(frozen=True)
class SourceFile:
    """A file to rewrite, which can be read several times, batch by batch."""

    path: Path
    text_columns: list[str]
    """The columns to rewrite, as the user names them."""
    form: TextFormat

    def open(self) -> Rows:
        """Start a new reading of all columns."""
        return open_rows(self.path, self.text_columns, self.form, all_columns=True)

    def batches(self, rows: Rows) -> Iterator[tuple[Batch, pa.Table]]:
        """Return each batch of a reading, with its table once the texts in it have been checked."""
        return checked_tables(rows, self.text_columns, self.path)

    def texts_by_row(self, table: pa.Table) -> Iterator[tuple[str, ...]]:
        """Return the texts of each of the table's rows, in the order of `text_columns`."""
        columns = [map(ungarbled, text_column(table, name, self.path)) for name in self.text_columns]
        return zip(*columns, strict=True)

    def texts(self, table: pa.Table) -> list[str]:
        """Return the table's texts in one list, row after row."""
        return list(chain.from_iterable(self.texts_by_row(table)))

    def read_all_texts(self) -> Iterator[str]:
        """Yield every text of the file, even of its hidden rows, from a new reading of the text columns."""
        rows = open_rows(self.path, self.text_columns, self.form.with_every_row())
        for _, table in self.batches(rows):
            yield from self.texts(table)
