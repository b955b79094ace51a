"""The files between stages: Parquet with a record of how each was made, renamed into place when whole."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dpsize_lib import __version__
from dpsize_lib.disk.atomic import atomic_path, write_text
from dpsize_lib.errors import DpsizeError

_FORMULA = re.compile(r"(?![+-]?(?:[\d.]+(?:e[+-]?\d+)?|inf)\Z)\s*[=+@-]")
"""The start of a cell that a spreadsheet would run. A plain number does not count."""
FORMAT_VERSION = 2
_RECORD_KEY = b"dpsize"


def stamp(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return a record with the versions of the format and of dpsize."""
    return {**record, "format_version": FORMAT_VERSION, "dpsize_version": __version__}


def check_format(record: Mapping[str, Any], path: Path) -> None:
    """Stop if a file comes from a later format than this dpsize knows."""
    if record["format_version"] > FORMAT_VERSION:
        raise DpsizeError(
            f"{path} has format version {record['format_version']}, and this dpsize reads up to "
            f"{FORMAT_VERSION}. Upgrade dpsize."
        )


def write_frame(frame: pd.DataFrame | pa.Table, path: Path, record: Mapping[str, Any]) -> None:
    """Store a table, with a record of how it was made in its metadata."""
    table = frame if isinstance(frame, pa.Table) else pa.Table.from_pandas(frame, preserve_index=False)
    table = table.replace_schema_metadata({_RECORD_KEY: json.dumps(stamp(record), sort_keys=True)})
    with atomic_path(path) as scratch:
        pq.write_table(table, scratch, compression="zstd", write_page_checksum=True)


def read_record(path: Path) -> dict[str, Any]:
    """Return how a stored file was made: its settings, seed, model revision and versions."""
    try:
        record = json.loads((pq.read_schema(path).metadata or {})[_RECORD_KEY])
    except FileNotFoundError:
        raise DpsizeError(f"The file {path} does not exist.") from None
    except (pa.ArrowException, KeyError):
        raise DpsizeError(f"{path} is damaged or was not written by dpsize.") from None
    check_format(record, path)
    return record


def read_frame(path: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    with _opened(path) as file:
        return file.read(columns).to_pandas()


def column_names(path: Path) -> list[str]:
    with _opened(path) as file:
        return file.schema_arrow.names


def count_rows(path: Path) -> int:
    with _opened(path) as file:
        return file.metadata.num_rows


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    """Open a stored file so that its format and the checksums of its pages are verified."""
    read_record(path)
    try:
        yield pq.ParquetFile(path, page_checksum_verification=True)
    except (pa.ArrowException, OSError):
        raise DpsizeError(f"{path} is damaged. Delete it and run again.") from None


def no_formula(cell: Any) -> Any:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table in which no text can run as a formula."""
    frame = frame.rename(columns=no_formula)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            cells = [no_formula(cell) for cell in frame.iloc[:, position]]
            frame.isetitem(position, pd.array(cells, dtype=object))
    write_text(frame.to_csv(index=False, lineterminator="\n"), path)


def read_csv(path: Path, text_columns: Sequence[str]) -> pd.DataFrame:
    """Read a stored table. In its `text_columns`, a name such as NA or 007 stays as it is."""
    return pd.read_csv(path, dtype=dict.fromkeys(text_columns, "str"), keep_default_na=False, na_values=[""])


def positions(wanted: Sequence[str], available: Sequence[str], source: object) -> np.ndarray:
    """Return where each wanted id stands in `available`. Losing or repeating a row is an error."""
    index = pd.Index(available)
    if not index.is_unique:
        raise DpsizeError(f"{source} repeats {index.duplicated().sum()} ids. Delete it and run again.")
    found = index.get_indexer(pd.Index(wanted))
    if missing := int((found < 0).sum()):
        raise DpsizeError(f"{source} lacks {missing} of the ids it should hold. Delete it and run again.")
    return found


def read_frames(paths: Sequence[Path]) -> pd.DataFrame:
    """Return the rows of several stored files as one table."""
    return pd.concat(map(read_frame, paths), ignore_index=True)


def vector_column(vectors: np.ndarray) -> pa.Array:
    """Return a matrix as a column with one vector in each row."""
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])


def vectors_of(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return a column of vectors as a matrix."""
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return column.flatten().to_numpy().reshape(len(column), -1)


def read_embeddings(path: Path, ids: pd.Series) -> np.ndarray:
    """Return the vectors of these ids in their order. They are read in batches, and so held only once."""
    if not ids.is_unique:
        codes, distinct = pd.factorize(ids)
        return read_embeddings(path, pd.Series(distinct))[codes]
    stored = read_frame(path, ["id"])["id"]
    target = np.full(len(stored), -1)
    target[positions(ids, stored, path)] = np.arange(len(ids))
    with _opened(path) as file:
        vectors = np.empty((len(ids), file.schema_arrow.field("vector").type.list_size), np.float32)
        for batch in file.iter_batches(8192, columns=["vector"]):
            places = target[: len(batch)]
            target = target[len(batch) :]
            is_wanted = places >= 0
            vectors[places[is_wanted]] = vectors_of(batch["vector"])[is_wanted]
    return vectors
