"""What the ledger holds of one release, and how much of it falls on each person of another dataset."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.corpora.persons import TELLING_WORDS, person_names, person_numbers
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.errors import DpsizeError


def _hashes(values: Iterable[str]) -> np.ndarray:
    digests = b"".join(hashlib.blake2b(value.encode(), digest_size=8).digest() for value in values)
    return np.frombuffer(digests, "<i8")


def hashed_rows(frame: pd.DataFrame, person_column: str | None) -> pd.DataFrame:
    """Return a hash of each row's text and person. A person with no name gets a number."""
    texts = [" ".join(plain_words(text)) for text in frame["text"]]
    names = person_names(frame, person_column)
    return pd.DataFrame(
        {
            "text": _hashes(texts),
            "person": person_numbers(frame, person_column).to_numpy() if names is None else _hashes(names),
            "is_telling": [text.count(" ") + 1 >= TELLING_WORDS for text in texts],
        }
    )


@dataclass(frozen=True)
class Origin:
    """Where some rows come from, as hashes."""

    marks: list[str]
    """Of the download, and of the path and the content of each file."""
    texts: str
    """Of the files' content and how texts are read. If two agree in it, a row has the same text in both."""
    persons: str | None
    """Of the name of the column of persons. None if there is no such column."""


@dataclass(frozen=True)
class Entry:
    name: str
    file: str
    date: str
    epsilon: float
    delta: float
    """Both are per text."""
    origin: Origin
    rows: pd.DataFrame

    def write(self, folder: Path) -> None:
        record = {"file": self.file, "date": self.date, "epsilon": self.epsilon, "delta": self.delta}
        write_frame(self.rows, folder / f"{self.name}.parquet", record | {"origin": asdict(self.origin)})

    @classmethod
    def read(cls, path: Path) -> "Entry":
        try:
            record, rows = read_record(path), read_frame(path)
        except DpsizeError:
            raise DpsizeError(
                f"The ledger's entry {path} cannot be read, so what people have spent is not known. Restore "
                "it from a backup, or upgrade dpsize if a later version wrote it."
            ) from None
        loss = record["epsilon"], record["delta"]
        return cls(path.stem, record["file"], record["date"], *loss, Origin(**record["origin"]), rows)

    def _rows_by_text(self, rows: pd.DataFrame) -> pd.Series:
        """Count, by person, the released rows that were filed under whoever had one of these texts."""
        sizes = self.rows.groupby("person")["text"].transform("size")
        holders = self.rows[["text"]].assign(holder=self.rows["person"], size=sizes)
        found = rows.merge(holders.sort_values("size").drop_duplicates("text", keep="last"), on="text")
        found = found[(found["size"] == 1) | ~found.duplicated(["person", "holder"])]
        return found.groupby("person")["size"].sum()

    def _shares_source(self, origin: Origin) -> bool:
        return not set(origin.marks).isdisjoint(self.origin.marks)

    def shares_corpus(self, rows: pd.DataFrame, origin: Origin) -> bool:
        """Tell whether these rows share with this release its source, a telling text, or most texts."""
        shared = rows["text"].isin(self.rows["text"])
        return self._shares_source(origin) or bool((shared & rows["is_telling"]).any() or shared.mean() > 0.5)

    def rows_of(self, rows: pd.DataFrame, origin: Origin) -> pd.Series:
        """Return how many rows each person of another dataset may have in this release.

        People are recognised by their names, in any corpus, and by their texts. If both come from one source
        and neither way is sure, everyone counts as having been in this release.
        """
        own_rows = rows["person"].value_counts()
        released_rows = self.rows["person"].value_counts()
        counts, unexplained = own_rows * 0, rows
        if origin.persons and self.origin.persons:
            counts = released_rows.reindex(own_rows.index, fill_value=0)
            pairs = [pd.MultiIndex.from_frame(side[["text", "person"]]) for side in (rows, self.rows)]
            unexplained = rows[~pairs[0].isin(pairs[1])]
        if self.shares_corpus(rows, origin):
            counts += self._rows_by_text(unexplained).reindex(own_rows.index, fill_value=0)
        is_sure = origin.persons == self.origin.persons and (
            origin.persons or origin.texts == self.origin.texts
        )
        if self._shares_source(origin) and not is_sure:
            counts = np.maximum(counts, released_rows.max() if self.origin.persons else own_rows)
        return counts
