"""Copying into the ledger the releases that earlier versions noted in a study's folder `releases/`.

Such a note names the released dataset and the loss per text, but not the people. Those are taken from the
study's stored datasets. What reads those is imported late, since most studies have no notes.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from dpsize_lib.disk.checksums import key_of
from dpsize_lib.errors import DpsizeError
from dpsize_lib.ledger.place import create_ledger_folder, ledger_folder
from dpsize_lib.study.layout import Study

_UNKNOWN = "unknown"
"""It stands in an origin for a hash that is not known, and equals no real one."""


@dataclass(frozen=True)
class _Note:
    """What an earlier version noted of one release."""

    name: str
    dataset: str
    marks: list[str]
    """The hashes of the source's name, of its download, and of the path and the content of each file."""
    file: str
    date: str
    epsilon: float
    delta: float


def enter_release_notes(study: Study, is_current: Callable[[str], bool]) -> None:
    """Give each note of a release an entry in the ledger, unless it has one.

    Call it before the ledger is read. A note waits for a later call while no stored dataset has its source.
    `is_current` tells whether the stored dataset of a name is what its source would give now.
    """
    for path in sorted(study.config.results.glob("releases/[!.]*.json")):
        if (ledger_folder(study.config) / f"{path.stem}.parquet").exists():
            continue
        note = _read_note(path)
        dataset = _find_dataset_of_same_source(study, note)
        if dataset is not None:
            _enter_note(study, dataset, note, is_current(dataset))


def _read_note(path: Path) -> _Note:
    """Read a note. One that is damaged is an error, since skipping it would forget a release."""
    try:
        record = json.loads(path.read_text())
        return _Note(
            name=path.stem,
            dataset=record["dataset"],
            marks=record["marks"],
            file=record["file"],
            date=record["date"],
            epsilon=float(record["epsilon_per_document"]),
            delta=record["delta"],
        )
    except (ValueError, KeyError, TypeError):
        raise DpsizeError(f"The note {path} of an earlier release is damaged. Restore it.") from None


def _is_stored(study: Study, dataset: str, person_column: str | None) -> bool:
    """Tell whether the study holds a file of this dataset, with the column that tells whose each row is."""
    from dpsize_lib.disk.storage import column_names

    path = Path(study.dataset_file(dataset))
    if not path.exists():
        return False
    return person_column is None or person_column in column_names(path)


def _find_dataset_of_same_source(study: Study, note: _Note) -> str | None:
    """Return a stored dataset that has the source of the noted release, if possible the released one."""
    from dpsize_lib.ledger.account import origin_of

    released_first = sorted(study.config.datasets, key=lambda dataset: dataset != note.dataset)
    for dataset in released_first:
        if not _is_stored(study, dataset, study.person_column(dataset)):
            continue
        marks = {*origin_of(study, dataset).marks, key_of(study.config.root_name(dataset))}
        if not marks.isdisjoint(note.marks):
            return dataset
    return None


def _enter_note(study: Study, dataset: str, note: _Note, is_current: bool) -> None:
    """Write a note's entry, with the rows of the released dataset, or of `dataset` if those are gone."""
    from dpsize_lib.disk.storage import read_frame
    from dpsize_lib.ledger.account import origin_of
    from dpsize_lib.ledger.entries import Entry, hashed_rows

    person_column = study.person_column(dataset)
    released_dataset = note.dataset if _is_stored(study, note.dataset, person_column) else dataset
    rows = hashed_rows(read_frame(Path(study.dataset_file(released_dataset))), person_column)

    origin = origin_of(study, dataset)
    if not is_current:
        # The stored texts and names may not be the source's any more, so everyone in it has to be charged.
        origin = replace(origin, texts=_UNKNOWN, persons=_UNKNOWN if origin.persons else None)

    entry = Entry(note.name, note.file, note.date, note.epsilon, note.delta, origin, rows)
    entry.write(create_ledger_folder(study.config))
