"""Fetching raw corpora. A download that is cut short goes on where it stopped."""

import functools
import hashlib
import json
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pyarrow.parquet as pq

from dpsize_lib.disk.atomic import atomic_path, write_text
from dpsize_lib.disk.globs import in_natural_order
from dpsize_lib.disk.storage import check_format, stamp
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.hub import download_files
from dpsize_lib.runtime.progress import Progress

_ADVICE = "Run again to resume, or set the dataset's 'path' to a local copy."
_MEGABYTE = 2**20
_CSV_COLUMNS = 1000
_BLANK_NUMBERS = ("", "na", "n/a", "nan", "null")


class _Download(NamedTuple):
    """The downloaded files, and their commit if they came from the Hub."""

    paths: list[Path]
    commit: str | None


def _compile_glob(pattern: str) -> re.Pattern[str]:
    """Return the expression for a glob that starts at a repository's root, where `**` is any folders."""
    from fsspec.utils import glob_translate  # type: ignore[import-untyped]

    try:
        return re.compile(glob_translate(PurePosixPath(pattern).as_posix().lstrip("/")))
    except ValueError:
        raise DpsizeError(
            f"In the glob {pattern}, ** must stand alone between slashes, as in data/**/*.csv."
        ) from None


def _download_matching_files(source: dict[str, Any], folder: Path) -> _Download:
    """Download the files of a Hub repository that match the source's glob."""
    repository = source["repository"]
    glob = _compile_glob(source["files"])

    def choose(names: list[str]) -> list[str]:
        return in_natural_order(name for name in names if glob.match(name))

    def describe_failure(cause: str) -> str:
        return f"Downloading {repository} failed ({cause}). {_ADVICE}"

    names = list(download_files(repository, choose, describe_failure, source["revision"], "dataset", folder))
    if not names:
        raise DpsizeError(
            f"{repository} holds no file like {source['files']}. A glob starts at the repository's root, "
            "and **/ stands for any folders."
        )
    # The commit is the first line of the note that the Hub client keeps on each download.
    note = folder / ".cache/huggingface/download" / f"{names[0]}.metadata"
    commit = note.read_text().split()[0] if note.exists() else None
    return _Download([folder / name for name in names], commit)


def _number_in_cell(class_names: Sequence[str], cell: str) -> str | None:
    """Return a cell in a form that `datasets` can cast to a number or a class, or None if it is blank.

    It stays a string, since a long id would lose digits as a float.
    """
    if cell in class_names:
        return cell
    number = cell.strip()
    if number.lower() in _BLANK_NUMBERS:
        return None
    return number.removesuffix(".0")  # pandas writes whole numbers so in a column that has a blank.


def _csv_converters(features: Mapping[str, Any]) -> dict[int | str, Callable[[str], str | None]]:
    """Return how each cell of a CSV file is read. Left to pandas, 007 would be 7, and NA missing.

    `features` are the types that the data set's README declares. A column's name overrules its place.
    """
    converters: dict[int | str, Callable[[str], str | None]] = dict.fromkeys(range(_CSV_COLUMNS), str)
    for column, feature in features.items():
        if "string" not in getattr(feature, "dtype", "string"):
            converters[column] = functools.partial(_number_in_cell, getattr(feature, "names", ()))
    return converters


def _download_splits(source: dict[str, Any], folder: Path) -> _Download:
    """Download splits of a Hub data set, as the `datasets` library reads them, into one Parquet file."""
    import datasets
    from huggingface_hub import HfApi

    from dpsize_lib.formats.saved import as_table

    # Nothing is asked of any server but the Hub, and no download is counted.
    datasets.config.USE_PARQUET_EXPORT = False
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    repository = source["repository"]
    is_reading_rows = False
    try:
        commit = HfApi().dataset_info(repository, revision=source["revision"]).sha
        options = {"path": repository, "name": source.get("config"), "revision": commit}
        builder = datasets.load_dataset_builder(**options)
        if builder.name == "csv":
            options |= {"converters": _csv_converters(builder.info.features or {}), "na_filter": False}
        splits = {name: name for name in source["split"].split("+")}
        is_reading_rows = True
        data = datasets.load_dataset(**options, split=splits)
    except Exception as error:  # the library passes on the errors of its readers and of its HTTP client
        reason = " ".join(str(error).split())[:400].rstrip(".")
        if is_reading_rows and not isinstance(error, OSError):  # a reader's error can quote a row
            reason = "its files could not be read, or it has no such split"
        raise DpsizeError(
            f"Loading {repository} failed ({type(error).__name__}: {reason}). {_ADVICE}"
        ) from error
    target = folder / "rows.parquet"
    with atomic_path(target) as scratch:
        pq.write_table(as_table(data), scratch)
    return _Download([target], commit)


def _download_rest(url: str, partial: Path) -> None:
    """Add to a partial file the bytes that it still lacks."""
    headers = {}
    if partial.exists() and partial.stat().st_size:
        headers["Range"] = f"bytes={partial.stat().st_size}-"
    try:
        response = urlopen(Request(url, headers=headers), timeout=60)
    except HTTPError as error:
        if error.code == 416:  # nothing is left to fetch
            return
        raise
    # A server that ignores the range sends the whole file with status 200.
    mode = "ab" if response.status == 206 else "wb"
    with response, partial.open(mode) as file:
        bytes_left = int(response.headers.get("Content-Length", 0))
        progress = Progress(bytes_left // _MEGABYTE + 1, "MB")
        while block := response.read(_MEGABYTE):
            file.write(block)
            bytes_left -= len(block)
            progress.advance()
    if bytes_left > 0:
        raise ConnectionError(f"the connection closed {bytes_left:,} bytes early")


def _download_zip(url: str, folder: Path) -> Path:
    """Download a zip file unless it is there already, and return its path."""
    # Named after the address, so that parts from two addresses are never joined.
    target = folder / f"{hashlib.sha256(url.encode()).hexdigest()[:16]}.zip"
    if target.exists():
        return target
    partial = target.with_suffix(".part")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _download_rest(url, partial)
    except (OSError, HTTPException, ValueError) as error:
        raise DpsizeError(f"Downloading {url} failed ({error}). {_ADVICE}") from error
    if not zipfile.is_zipfile(partial):
        partial.unlink()
        raise DpsizeError(f"{url} did not return a zip file.")
    return partial.replace(target)


def download(source: dict[str, Any], listing: Path) -> None:
    """Fill the folder named like `listing`, which is written last and lists the files."""
    folder = listing.with_suffix("")
    if "url" in source:
        result = _Download([_download_zip(source["url"], folder)], commit=None)
    elif "files" in source:
        result = _download_matching_files(source, folder)
    else:
        result = _download_splits(source, folder)
    files = [path.relative_to(listing.parent).as_posix() for path in result.paths]
    record = stamp({"source": source, "commit": result.commit, "files": files})
    write_text(json.dumps(record, indent=2), listing)


def listed_files(listing: Path) -> list[Path]:
    """Return the files that a download's listing lists, whether or not they still exist."""
    record = json.loads(listing.read_text())
    check_format(record, listing)
    return [listing.parent / name for name in record["files"]]


def downloaded_files(listing: Path) -> list[Path]:
    """Return the files that a download's listing lists, and fail if one is gone."""
    paths = listed_files(listing)
    for path in paths:
        if not path.is_file():
            raise DpsizeError(f"The downloaded file {path} is gone. Delete {listing} to fetch it again.")
    return paths
