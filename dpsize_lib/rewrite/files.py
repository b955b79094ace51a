"""Writing a copy of a file with some of its columns rewritten."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.values import Batch
from dpsize_lib.formats.writers import Columns, check_fits, output_format, write_rows
from dpsize_lib.limits import too_deep_message
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.randomness.noise import SecretSeed
from dpsize_lib.rewrite.first_pass import FileOutline, FirstPass
from dpsize_lib.rewrite.source import SourceFile
from dpsize_lib.rewrite.stream import stream_rewrites


def rewrite_file(
    source: Path,
    target: Path,
    mechanism: Mechanism,
    column: str | Sequence[str] = "text",
    seed: int | np.random.SeedSequence | None = None,
    form: TextFormat | None = None,
    keep: str | Sequence[str] = (),
    force: bool = False,
) -> int:
    """Write the rewrites of a column or several, and the columns in `keep`. Return the number of rows.

    Without a seed the noise is secret. A kept column that holds original text is an error.
    """
    noise_seed = _as_seed_sequence(seed)
    _refuse_overwrite(source, target, force)
    output_format(target)  # an unknown ending is refused before anything is read
    source_file = SourceFile(source, _as_list(column), form or TextFormat())
    if not source_file.text_columns:
        raise DpsizeError("Name a column to rewrite.")

    outline = FirstPass(source_file, mechanism, _as_list(keep)).run()
    output_names = [outline.column_names[place] for place in outline.output_places]
    check_fits(target, output_names, outline.row_count)

    second_pass = _SecondPass(source_file, outline)
    batches = second_pass.rewrite_batches(mechanism, noise_seed)
    mode = 0o666 & ~closed_bits([source], target)  # the output is as private as the input
    try:
        write_rows(target, output_names, batches, second_pass.rows.delimiter, mode)
    except RecursionError:
        raise DpsizeError(too_deep_message(source)) from None
    return outline.row_count


class _SecondPass:
    """The reading of a file during which it is rewritten.

    A mechanism's shards and the reader's batches differ in size, so a batch waits until it has all its
    rewrites.
    """

    def __init__(self, source: SourceFile, outline: FileOutline) -> None:
        self.source = source
        self.outline = outline
        self.rows = source.open()
        self._waiting: deque[Batch] = deque()
        if self.rows.names != outline.column_names:
            raise self._changed_error()

    def rewrite_batches(self, mechanism: Mechanism, seed: np.random.SeedSequence) -> Iterator[Columns]:
        """Yield the output's columns, batch by batch."""
        if self.outline.row_count == 0 and self.rows.empty:
            yield self._output_columns(self.rows.empty, [])  # a file without rows keeps its column types

        texts_per_row = len(self.outline.text_places)
        text_count = self.outline.row_count * texts_per_row
        rewrites = []
        for rewrite in stream_rewrites(mechanism, self._read_texts(), text_count, seed):
            rewrites.append(rewrite)
            oldest = self._waiting[0]
            if len(rewrites) == len(oldest.columns[0]) * texts_per_row:
                self._waiting.popleft()
                yield self._output_columns(oldest.columns, rewrites)
                rewrites = []

    def _read_texts(self) -> Iterator[str]:
        """Yield every text, and put each batch in line for its rewrites."""
        row_count = 0
        for batch, table in self.source.batches(self.rows):
            self._waiting.append(batch)
            row_count += len(table)
            yield from self.source.texts(table)
        if row_count != self.outline.row_count:
            raise self._changed_error()

    def _output_columns(self, input_columns: Columns, rewrites: list[str]) -> Columns:
        """Return the columns to write, given a batch's columns and its rewrites, row after row."""
        columns = list(input_columns)
        texts_per_row = len(self.outline.text_places)
        for offset, place in enumerate(self.outline.text_places):
            columns[place] = pa.array(rewrites[offset::texts_per_row], pa.large_string())
        return [columns[place] for place in self.outline.output_places]

    def _changed_error(self) -> DpsizeError:
        return DpsizeError(
            f"{self.source.path} changed while it was being rewritten, so nothing was written."
        )


def _refuse_overwrite(source: Path, target: Path, force: bool) -> None:
    """Refuse a target that exists, unless `force` is set. The input file is refused in any case."""
    # The path is resolved, since `new/../in.csv` names the input as soon as the folder is made.
    resolved = target.resolve()
    if not resolved.exists():
        return
    if source.exists() and source.samefile(resolved):
        raise DpsizeError(f"{target} is the input file, which is never overwritten.")
    if not force:
        raise DpsizeError(f"{target} exists already. Choose another name, or replace it with --force.")


def _as_seed_sequence(seed: int | np.random.SeedSequence | None) -> np.random.SeedSequence:
    """Return the seed as numpy takes it, or a fresh secret if there is none."""
    if seed is None:
        return SecretSeed.fresh()
    if isinstance(seed, np.random.SeedSequence):
        return seed
    return np.random.SeedSequence(seed)


def _as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
