"""What the ledger holds of one release, and how much of it falls on each person of another dataset."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import BY_TEXT
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.corpora.persons import TELLING_WORDS, person_names, person_numbers, plain_name
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import PER_PERSON


def _hash_each(values: Iterable[str]) -> np.ndarray:
    """Return a 64-bit hash of each value."""
    digests = b"".join(hashlib.blake2b(value.encode(), digest_size=8).digest() for value in values)
    return np.frombuffer(digests, "<i8")


def hashed_rows(frame: pd.DataFrame, person_column: str | None) -> pd.DataFrame:
    """Return a hash of each row's text and person. A person with no name gets a number.

    The column `is_telling` marks the texts that are so long that two people would hardly both write them.
    """
    texts = [" ".join(plain_words(text)) for text in frame["text"]]
    names = person_names(frame, person_column)
    persons = person_numbers(frame, person_column).to_numpy() if names is None else _hash_each(names)
    is_telling = [text.count(" ") + 1 >= TELLING_WORDS for text in texts]
    return pd.DataFrame({"text": _hash_each(texts), "person": persons, "is_telling": is_telling})


def persons_by_garbled_name(frame: pd.DataFrame, person_column: str | None) -> dict[int, int]:
    """Return each person's hash by that of their name encoded twice, as a release may have filed them."""
    if person_column in (None, BY_TEXT):
        return {}
    names = [name for name in frame[person_column].unique() if not name.isascii()]
    persons = _hash_each(map(plain_name, names)).tolist()
    by_garbled_name: dict[int, int] = {}
    for encoding in ("latin-1", "cp1252"):
        garbled = [plain_name(name.encode().decode(encoding, "replace")) for name in names]
        by_garbled_name.update(zip(_hash_each(garbled).tolist(), persons, strict=True))
    return by_garbled_name


@dataclass(frozen=True)
class Origin:
    """Where some rows come from, as hashes."""

    marks: list[str]
    """The hashes of the download, and of the path and the content of each file."""
    texts: str
    """The hash of the files' content and of how texts are read.

    If two origins agree in it, a row has the same text in both.
    """
    persons: str | None
    """The hash of the name of the column of persons, or None if there is no such column."""

    def shares_source(self, other: "Origin") -> bool:
        """Tell whether the two have a download, a path or a file's content in common."""
        return not set(self.marks).isdisjoint(other.marks)

    def knows_people_as(self, other: "Origin") -> bool:
        """Tell whether a person of the one is sure to be recognised in the other, by name or by text."""
        if self.persons != other.persons:
            return False
        return bool(self.persons) or self.texts == other.texts


@dataclass(frozen=True)
class Entry:
    """One release in the ledger: whose rows it held, and what each row cost."""

    name: str
    """The release's random name, which is also that of the entry's file."""
    file: str
    """The name of the file that was released."""
    date: str
    epsilon: float
    delta: float
    """Epsilon and delta are per text, unless `is_per_person`."""
    origin: Origin
    rows: pd.DataFrame
    """The released rows, as `hashed_rows` gives them."""
    is_per_person: bool = False
    """Whether it was a synthetic file, in which all rows of a person count as one."""

    def write(self, folder: Path) -> None:
        """Store the entry in a ledger's folder."""
        record = {
            "file": self.file,
            "date": self.date,
            "epsilon": self.epsilon,
            "delta": self.delta,
            "origin": asdict(self.origin),
        }
        if self.is_per_person:
            record["unit"] = PER_PERSON
        write_frame(self.rows, folder / f"{self.name}.parquet", record)

    @classmethod
    def read(cls, path: Path) -> "Entry":
        """Read an entry. One that is damaged is an error, since skipping it would forget a release."""
        try:
            record = read_record(path)
            rows = read_frame(path)
        except DpsizeError:
            raise DpsizeError(
                f"The ledger's entry {path} cannot be read, so what people have spent is not known. Restore "
                "it from a backup, or upgrade dpsize if a later version wrote it."
            ) from None
        return cls(
            name=path.stem,
            file=record["file"],
            date=record["date"],
            epsilon=record["epsilon"],
            delta=record["delta"],
            origin=Origin(**record["origin"]),
            rows=rows,
            is_per_person=record.get("unit") == PER_PERSON,
        )

    def with_persons_renamed(self, new_hashes: Mapping[int, int]) -> "Entry":
        """Return the entry with these hashes in place of those of some persons."""
        if not new_hashes:
            return self
        persons = [new_hashes.get(person, person) for person in self.rows["person"].tolist()]
        return replace(self, rows=self.rows.assign(person=persons))

    def _charged_rows(self, rows: pd.Series) -> pd.Series:
        """Return how many times its loss this release costs someone with so many rows in it."""
        return rows.clip(upper=1) if self.is_per_person else rows

    def may_share_corpus(self, rows: pd.DataFrame, origin: Origin) -> bool:
        """Tell whether these rows share with this release its source, one long text, or most texts."""
        if origin.shares_source(self.origin):
            return True
        was_released = rows["text"].isin(self.rows["text"])
        if (was_released & rows["is_telling"]).any():
            return True
        return bool(was_released.mean() > 0.5)

    def _count_rows_by_text(self, rows: pd.DataFrame) -> pd.Series:
        """Count, by person, the released rows that were filed under whoever had one of these texts.

        The one under whom this release filed a text is its holder. Of several, the one with most rows counts.
        """
        holder_rows = self.rows.groupby("person")["text"].transform("size")
        holders = self.rows[["text"]].assign(holder=self.rows["person"], holder_rows=holder_rows)
        largest_holders = holders.sort_values("holder_rows").drop_duplicates("text", keep="last")
        if self.is_per_person and self.origin.persons:
            # Each of the names that have one long text cost its own epsilon, and all may be one person's.
            largest_holders = pd.concat([largest_holders, holders[self.rows["is_telling"]]]).drop_duplicates()
        matches = rows.merge(largest_holders, on="text")
        # A holder's rows count once for a person. A lone row counts at each match, as copies may be out too.
        is_lone_row = matches["holder_rows"] == 1
        is_first_match = ~matches.duplicated(["person", "holder"])
        counted = matches[is_lone_row | is_first_match]
        return self._charged_rows(counted["holder_rows"]).groupby(counted["person"]).sum()

    def _rows_not_released_by_name(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that this release does not hold with the same text under the same name."""
        pairs = pd.MultiIndex.from_frame(rows[["text", "person"]])
        released_pairs = pd.MultiIndex.from_frame(self.rows[["text", "person"]])
        return rows[~pairs.isin(released_pairs)]

    def count_rows_of(self, rows: pd.DataFrame, origin: Origin) -> pd.Series:
        """Return how many rows each person of another dataset may have in this release.

        People are recognised by their names, in any corpus, and by their texts. If both come from one source
        and neither way is sure, everyone counts as having been in this release.
        """
        rows_per_person = rows["person"].value_counts()
        persons = rows_per_person.index
        released_per_person = self._charged_rows(self.rows["person"].value_counts())

        if origin.persons and self.origin.persons:
            counts = released_per_person.reindex(persons, fill_value=0)
            uncounted_rows = self._rows_not_released_by_name(rows)
        else:
            counts = pd.Series(0, persons)
            uncounted_rows = rows
        if self.may_share_corpus(rows, origin):
            counts += self._count_rows_by_text(uncounted_rows).reindex(persons, fill_value=0)

        if origin.shares_source(self.origin) and not origin.knows_people_as(self.origin):
            assumed_rows = released_per_person.max() if self.origin.persons else rows_per_person
            counts = np.maximum(counts, assumed_rows)
        return counts
