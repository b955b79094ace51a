"""One dataset's account in the ledger: what its people have spent, and what another release would cost."""

from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import FileDataset, TextFormat, names_persons, source_person_column
from dpsize_lib.disk.checksums import QUICK_BYTES, fingerprint, key_of
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.ledger.entries import Entry, Origin, hashed_rows, persons_by_garbled_name
from dpsize_lib.ledger.place import entry_files, ledger_folder
from dpsize_lib.study.layout import Study
from dpsize_lib.verdict.evidence import Loss


def _content_mark(file: Path) -> str:
    """Return a file's checksum. A file above 50 MB goes by its size.

    Stored entries hold these marks, and a mark of another form would no longer find them.
    """
    size = file.stat().st_size
    return f"{size} bytes" if size > QUICK_BYTES else fingerprint(file)


def _was_garbled(dataset: Path) -> bool:
    """Tell whether a stored dataset holds values that were mended after a second encoding."""
    return dataset.exists() and read_record(dataset)["summary"].get("was_garbled", False)


def origin_of(study: Study, dataset: str) -> Origin:
    """Return the hashes by which the ledger recognises the source of a dataset."""
    root_name = study.config.root_name(dataset)
    root = study.config.root(dataset)
    files = study.sources.files(root_name)
    download = study.sources.download(root_name)

    contents: list[object] = []
    if download:
        contents.append(download)
    contents += [_content_mark(file) for file in files if file.exists()]
    paths = [str(file.resolve()) for file in files]
    marks = sorted(key_of(mark) for mark in [*contents, *paths])

    persons = None
    if names_persons(root):
        persons = key_of(source_person_column(root))
    reading_keys = {"text", "separator", "lines", *TextFormat.model_fields} - {"hidden_rows", "skip_lines"}
    reading_settings = root.model_dump(mode="json", include=reading_keys)
    texts = key_of([contents, reading_settings])
    if _was_garbled(Path(study.dataset_file(root_name))):
        # A release of the garbled names and texts has other hashes, so everyone has to be charged for it.
        return Origin(marks, key_of([texts, "ungarbled"]), persons and key_of([persons, "ungarbled"]))
    return Origin(marks, texts, persons)


def _loss_per_person(rows_per_person: pd.Series, loss_per_row: float) -> pd.Series:
    """Return each person's loss. Someone with no row loses nothing, even where the loss has no bound."""
    return (rows_per_person * loss_per_row).where(rows_per_person > 0, 0.0)


class Account:
    """What each person of one dataset has lost in the releases that the ledger holds."""

    def __init__(self, study: Study, dataset: str, frame: pd.DataFrame, without: str = "") -> None:
        """Read the ledger, except for the release that is named by `without`.

        If the study names a ledger, releases of the same corpus in the user's own one still count.
        """
        self._study = study
        self._dataset = dataset
        self._folder = ledger_folder(study.config)
        self._origin = origin_of(study, dataset)
        self._rows = hashed_rows(frame, study.person_column(dataset))
        self._rows_per_person = self._rows["person"].value_counts()
        self._spent_epsilon = pd.Series(0.0, self._rows_per_person.index)
        self._spent_delta = pd.Series(0.0, self._rows_per_person.index)
        self._earlier_files: list[str] = []
        """The files and dates of the releases that hold rows of these people."""
        ungarbled_persons = persons_by_garbled_name(frame, study.person_column(dataset))
        for name, path in entry_files(study.config).items():
            if name == without:
                continue
            entry = Entry.read(path).with_persons_renamed(ungarbled_persons)
            if entry.may_share_corpus(self._rows, self._origin):
                self._charge(entry, self._count_rows_in_same_corpus(entry))
            elif path.parent == self._folder:
                # Another corpus counts only in the study's own ledger, where people are matched by name.
                self._charge(entry, entry.count_rows_of(self._rows, self._origin))

    def _charge(self, entry: Entry, released_rows: pd.Series) -> None:
        """Add a release's loss to each person, once for each row that they have in it."""
        if not released_rows.any():
            return
        self._spent_epsilon = self._spent_epsilon + _loss_per_person(released_rows, entry.epsilon)
        self._spent_delta = self._spent_delta + _loss_per_person(released_rows, entry.delta)
        self._earlier_files.append(f"{entry.file} ({entry.date})")

    @cached_property
    def _source_rows(self) -> pd.DataFrame | None:
        """Return all hashed rows of the source, before filters, caps and subsets, or None if it is gone."""
        study = self._study
        root_name = study.config.root_name(self._dataset)
        root = study.config.root(root_name)
        person_column = str(study.person_column(root_name))
        if not isinstance(root, FileDataset):
            return hashed_rows(read_frame(Path(study.dataset_file(root_name))), person_column)
        if study.sources.is_deleted(root_name):
            return None
        source = study.sources.read(root_name, every_row=True)
        columns = {
            "text": source.joined(root.text_columns, root.separator),
            person_column: source.column(source_person_column(root)),
        }
        return hashed_rows(pd.DataFrame(columns), person_column)

    def _count_rows_in_same_corpus(self, entry: Entry) -> pd.Series:
        """Count each person's rows in a release of this corpus, even those that are now left out."""
        counts = entry.count_rows_of(self._rows, self._origin)
        if not self._origin.persons:
            return counts
        if self._source_rows is not None:
            counts_by_source = entry.count_rows_of(self._source_rows, self._origin)
            return np.maximum(counts, counts_by_source.reindex(counts.index, fill_value=0))
        if entry.origin.persons == self._origin.persons:
            return counts
        # With the source gone, a released row that the dataset no longer holds could be anyone's.
        is_left_out = ~entry.rows["text"].isin(self._rows["text"])
        return counts + int(is_left_out.sum())

    def loss(self, epsilon: float, delta: float, is_per_person: bool = False) -> Loss:
        """Return the totals after one more release at this loss per text, or else per person."""
        charges = 1 if is_per_person else self._rows_per_person
        total_epsilon = self._spent_epsilon + charges * epsilon
        total_delta = self._spent_delta + charges * delta
        return Loss(
            epsilon=float(total_epsilon.max()),
            delta=min(1.0, float(total_delta.max())),
            epsilon_per_text=epsilon,
            most_rows=int(self._rows_per_person.max()),
            persons=len(self._rows_per_person),
            person_column=self._study.person_column(self._dataset),
            earlier_epsilon=float(self._spent_epsilon.max()),
            earlier_files=self._earlier_files,
            is_per_person=is_per_person,
        )

    def has_entry(self, release_id: str) -> bool:
        """Tell whether the study's ledger has this release, whatever the user's own one has."""
        path = entry_files(self._study.config).get(release_id)
        return path is not None and path.parent == self._folder

    def enter(
        self, release_id: str, file_name: str, epsilon: float, delta: float, is_per_person: bool = False
    ) -> None:
        """Enter a release of all the dataset's rows in the ledger. The caller holds the ledger's lock."""
        today = f"{datetime.now(UTC):%Y-%m-%d}"
        entry = Entry(release_id, file_name, today, epsilon, delta, self._origin, self._rows, is_per_person)
        entry.write(self._folder)
