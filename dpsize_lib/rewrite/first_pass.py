"""Reading a file once before it is rewritten, so that a fault in its last line costs no hours of work."""

import heapq
import logging
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from dpsize_lib.corpora.checks.copies import KeptColumn
from dpsize_lib.corpora.checks.doubts import LANGUAGE_TEXTS, hidden_rows, mended_rows
from dpsize_lib.corpora.readers import find_column
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.models.truncation import Truncation
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.rewrite.losses import check_truncation, warn_of_language, warn_of_masked_words
from dpsize_lib.rewrite.source import SourceFile

logger = logging.getLogger(__name__)
_SAMPLED_CHARACTERS = 1000


class FileOutline(NamedTuple):
    """What the first pass learns about a file. A column's place is its index in `column_names`."""

    column_names: list[str]
    text_places: list[int]
    """The columns to rewrite, in the order in which the user named them."""
    output_places: list[int]
    """The columns to write, whether rewritten or kept, in the file's order."""
    row_count: int


class _TextSample:
    """The beginnings of up to LANGUAGE_TEXTS texts, drawn evenly from all that it is given."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._entries: list[tuple[float, str]] = []

    def add(self, texts: list[str]) -> None:
        """Give each text that is not empty a random key, and keep those with the smallest keys so far."""
        new_entries = [(self._random.random(), text[:_SAMPLED_CHARACTERS]) for text in texts if text]
        self._entries = heapq.nsmallest(LANGUAGE_TEXTS, self._entries + new_entries)

    @property
    def texts(self) -> list[str]:
        return [text for _, text in self._entries]


class FirstPass:
    """One reading of a file, which refuses what must not be written and warns of what would be lost."""

    def __init__(self, source: SourceFile, mechanism: Mechanism, keep: Sequence[str]) -> None:
        """Open the file and find its columns. `keep` names those that are to be copied unchanged."""
        self.source = source
        self.mechanism = mechanism
        self.rows = source.open()
        self.text_places = [self._find_column(name) for name in source.text_columns]
        self.kept_columns = {self._find_column(name): KeptColumn() for name in keep}
        """What is known of each kept column, by its place."""
        self.row_count = 0
        self.truncation = Truncation()
        self.sample = _TextSample()

    def run(self) -> FileOutline:
        """Read the file, make every check, and return what the rewriting needs to know."""
        self._refuse_columns_named_twice()

        texts = self._read_texts()
        check_mechanism(self.mechanism, texts, str(self.source.path))
        for _ in texts:  # the mechanism may have read none of them, or only some
            pass

        self._refuse_copies()
        if self.rows.skipped:
            logger.info(f"{self.rows.skipped:,} blank, title, total or repeated header rows are left out.")
        if self.rows.hidden:
            logger.warning(hidden_rows(self.rows.hidden))
        if self.rows.mended:
            logger.warning(mended_rows(self.rows.mended))
        warn_of_language(self.mechanism, self.sample.texts)
        check_truncation(self.mechanism, self.truncation, self.row_count * len(self.text_places))
        warn_of_masked_words(self.mechanism, self.sample.texts)

        output_places = sorted([*self.text_places, *self.kept_columns])
        return FileOutline(self.rows.names, self.text_places, output_places, self.row_count)

    def _find_column(self, name: str) -> int:
        return find_column(self.rows.names, name, self.source.path)

    def _refuse_columns_named_twice(self) -> None:
        """Refuse a column to rewrite that is named again, whether to rewrite or to keep."""
        seen = set()
        for name, place in zip(self.source.text_columns, self.text_places, strict=True):
            if place in self.kept_columns:
                raise DpsizeError(f"The column '{name}' cannot be both rewritten and kept.")
            if place in seen:
                raise DpsizeError(f"The column '{name}' is named twice.")
            seen.add(place)

    def _read_texts(self) -> Iterator[str]:
        """Yield every text, and on the way gather what the checks need."""
        for batch, table in self.source.batches(self.rows):
            self.row_count += len(table)
            texts = self.source.texts(table)
            self.truncation.forecast(self.mechanism, texts)
            self.sample.add(texts)
            for place, column in self.kept_columns.items():
                cells = batch.columns[place]
                if isinstance(cells, pa.Array):
                    cells = cells.to_pylist()
                column.add(cells, self.source.texts_by_row(table))
            yield from texts

    def _refuse_copies(self) -> None:
        """Refuse to keep a column that holds original text, which would get out beside its rewrite."""
        findings = []
        for place, column in self.kept_columns.items():
            count = column.count_originals(self.source.read_all_texts())
            if count:
                findings.append(f"'{self.rows.names[place]}' (texts: {count:,})")
        if findings:
            raise DpsizeError(
                f"Original text stands, whole or in part, in {', '.join(findings)} of {self.source.path}. "
                "Do not keep that column, or rewrite it too with --column."
            )
