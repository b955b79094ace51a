"""One dataset's account in the ledger: what its people have spent, and what another release would cost."""

import json
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import FileDataset, TextFormat, names_persons
from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.disk.storage import column_names, read_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.ledger.entries import Entry, Origin, hashed_rows
from dpsize_lib.ledger.place import entry_files, ledger_folder, note_files, own_entry_files
from dpsize_lib.study.jobs import Study
from dpsize_lib.verdict.evidence import Loss


def _origin(study: Study, dataset: str) -> Origin:
    name, root = study.config.root_name(dataset), study.config.root(dataset)
    files, download = study.source_files(name), study.download_source(name)
    contents = [*filter(None, [download]), *(fingerprint(file) for file in files if file.exists())]
    marks = sorted(map(key_of, [*contents, *(str(file.resolve()) for file in files)]))
    persons = key_of(getattr(root, str(study.person_column(dataset)))) if names_persons(root) else None
    reading = root.model_dump(mode="json", include={"text", "separator", "lines", *TextFormat.model_fields})
    return Origin(marks, key_of([contents, reading]), persons)


def _times(rows: pd.Series, loss: float) -> pd.Series:
    """Multiply so that someone with no row loses nothing, even where the loss has no bound."""
    return (rows * loss).where(rows > 0, 0.0)


class Account:
    def __init__(self, study: Study, dataset: str, frame: pd.DataFrame, without: str = "") -> None:
        """Read the ledger, except for the release that is named by `without`.

        If the study names a ledger, releases of the same corpus in the user's own one still count.
        """
        self._study, self._dataset, self._folder = study, dataset, ledger_folder(study.config)
        self._origin = _origin(study, dataset)
        self._rows = hashed_rows(frame, study.person_column(dataset))
        self._own_rows = self._rows["person"].value_counts()
        self._enter_notes()
        self._epsilon = self._delta = self._own_rows * 0.0
        self.earlier: list[str] = []
        """The files and dates of the releases that hold rows of these people."""
        entries = {path.stem: path for path in [*own_entry_files(), *entry_files(study.config)]}
        entries.pop(without, None)
        for path in entries.values():
            entry = Entry.read(path)
            if entry.shares_corpus(self._rows, self._origin):
                self._add(entry, self._rows_in_corpus(entry))
            elif path.parent == self._folder:
                self._add(entry, entry.rows_of(self._rows, self._origin))

    def _add(self, entry: Entry, counts: pd.Series) -> None:
        if counts.any():
            self._epsilon = self._epsilon + _times(counts, entry.epsilon)
            self._delta = self._delta + _times(counts, entry.delta)
            self.earlier.append(f"{entry.file} ({entry.date})")

    @cached_property
    def _source_rows(self) -> pd.DataFrame | None:
        """All rows of the source, before filters, caps and subsets. None if it was deleted."""
        study, name = self._study, self._study.config.root_name(self._dataset)
        root, column = study.config.root(name), str(study.person_column(name))
        if not isinstance(root, FileDataset):
            return hashed_rows(read_frame(Path(study.dataset_file(name))), column)
        if study.source_is_deleted(name):
            return None
        source = study.read_source(name)
        frame = {
            "text": source.joined(root.text_columns, root.separator),
            column: source.column(getattr(root, column)),
        }
        return hashed_rows(pd.DataFrame(frame), column)

    def _rows_in_corpus(self, entry: Entry) -> pd.Series:
        """Count each person's rows in a release of this corpus, even those that are now left out."""
        counts = entry.rows_of(self._rows, self._origin)
        if not self._origin.persons:
            return counts
        if self._source_rows is not None:
            return np.maximum(
                counts, entry.rows_of(self._source_rows, self._origin).reindex(counts.index, fill_value=0)
            )
        if entry.origin.persons == self._origin.persons:
            return counts
        return counts + int((~entry.rows["text"].isin(self._rows["text"])).sum())  # they could be anyone's

    def _enter_notes(self) -> None:
        """Copy into the ledger the releases of this source that a stored study noted in its own folder."""
        study = self._study
        marks = {*self._origin.marks, key_of(study.config.root_name(self._dataset))}
        for path in note_files(study.config):
            if (self._folder / f"{path.stem}.parquet").exists():
                continue
            try:
                note = json.loads(path.read_text())
            except ValueError:
                raise DpsizeError(f"The note {path} of an earlier release is damaged. Restore it.") from None
            if marks.isdisjoint(note["marks"]):
                continue
            released, rows = Path(study.dataset_file(note["dataset"])), self._rows
            column = study.person_column(self._dataset)
            if released.exists() and (column is None or column in column_names(released)):
                rows = hashed_rows(read_frame(released), column)
            loss = float(note["epsilon_per_document"]), note["delta"]
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            Entry(path.stem, note["file"], note["date"], *loss, self._origin, rows).write(self._folder)

    def loss(self, epsilon: float, delta: float) -> Loss:
        """Return the totals after one more release at this loss per text."""
        return Loss(
            epsilon=float((self._epsilon + self._own_rows * epsilon).max()),
            delta=min(1.0, float((self._delta + self._own_rows * delta).max())),
            epsilon_per_text=epsilon,
            most_rows=int(self._own_rows.max()),
            persons=len(self._own_rows),
            person_column=self._study.person_column(self._dataset),
            earlier_epsilon=float(self._epsilon.max()),
            earlier_files=self.earlier,
        )

    def enter(self, name: str, file: str, epsilon: float, delta: float) -> None:
        """Note a release of all the dataset's rows. The caller holds the ledger's lock."""
        today = f"{datetime.now(UTC):%Y-%m-%d}"
        Entry(name, file, today, epsilon, delta, self._origin, self._rows).write(self._folder)
