"""Fetching raw corpora. A download that is cut short goes on where it stopped."""

import hashlib
import json
import zipfile
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pyarrow.parquet as pq

from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.disk.globs import in_natural_order
from dpsize_lib.disk.storage import check_format, stamp, write_text
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.hub import download_files
from dpsize_lib.runtime.progress import Progress

_ADVICE = "Run again to resume, or set the dataset's 'path' to a local copy."
_MEGABYTE = 2**20
_CSV_COLUMNS = 1000


def _named_files(source: dict[str, Any], folder: Path) -> tuple[list[Path], str | None]:
    """And their commit."""
    repository = source["repository"]

    def choose(names: list[str]) -> list[str]:
        return in_natural_order(name for name in names if Path(name).match(source["files"]))

    def failed(kind: str) -> str:
        return f"Downloading {repository} failed ({kind}). {_ADVICE}"

    names = list(download_files(repository, choose, failed, source["revision"], "dataset", folder))
    if not names:
        raise DpsizeError(f"{repository} holds no file like {source['files']}.")
    # The first line of the note that the Hub client keeps on each download.
    note = folder / ".cache/huggingface/download" / f"{names[0]}.metadata"
    return [folder / name for name in names], note.read_text().split()[0] if note.exists() else None


def _splits(source: dict[str, Any], folder: Path) -> tuple[list[Path], str | None]:
    """As the `datasets` library reads them, in one Parquet file, and their commit."""
    import datasets
    from huggingface_hub import HfApi

    from dpsize_lib.formats.saved import as_table

    # Nothing is asked of any server but the Hub, and no download is counted.
    datasets.config.USE_PARQUET_EXPORT = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    repository, target = source["repository"], folder / "rows.parquet"
    stage = "description"
    try:
        commit = HfApi().dataset_info(repository, revision=source["revision"]).sha
        named = {"path": repository, "name": source.get("config"), "revision": commit}
        if datasets.load_dataset_builder(**named).name == "csv":
            # Or 007 would be 7, and NA missing.
            named |= {"converters": dict.fromkeys(range(_CSV_COLUMNS), str), "na_filter": False}
        stage = "rows"
        data = datasets.load_dataset(**named, split={name: name for name in source["split"].split("+")})
    except Exception as error:  # the library passes on the errors of its readers and of its HTTP client
        reason = " ".join(str(error).split())[:400].rstrip(".")
        if not isinstance(error, OSError) and stage == "rows":  # a reader's error can quote a row
            reason = "its files could not be read, or it has no such split"
        raise DpsizeError(
            f"Loading {repository} failed ({type(error).__name__}: {reason}). {_ADVICE}"
        ) from error
    with atomic_path(target) as scratch:
        pq.write_table(as_table(data), scratch)
    return [target], commit


def _append(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    try:
        response = urlopen(Request(url, headers={"Range": f"bytes={have}-"} if have else {}), timeout=60)
    except HTTPError as error:
        if error.code == 416:  # nothing is left to fetch
            return
        raise
    # A server that ignores the range sends the whole file with status 200.
    with response, partial.open("ab" if response.status == 206 else "wb") as file:
        left = int(response.headers.get("Content-Length", 0))
        progress = Progress(left // _MEGABYTE + 1, "MB")
        while block := response.read(_MEGABYTE):
            left -= file.write(block)
            progress.advance()
    if left > 0:
        raise ConnectionError(f"the connection closed {left:,} bytes early")


def _zip_from_url(url: str, folder: Path) -> Path:
    # Named after the address, so that parts from two addresses are never joined.
    target = folder / f"{hashlib.sha256(url.encode()).hexdigest()[:16]}.zip"
    if target.exists():
        return target
    partial = target.with_suffix(".part")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _append(url, partial)
    except (OSError, HTTPException, ValueError) as error:
        raise DpsizeError(f"Downloading {url} failed ({error}). {_ADVICE}") from error
    if not zipfile.is_zipfile(partial):
        partial.unlink()
        raise DpsizeError(f"{url} did not return a zip file.")
    return partial.replace(target)


def download(source: dict[str, Any], receipt: Path) -> None:
    """Fill the folder named like `receipt`, which is written last and lists the files."""
    folder = receipt.with_suffix("")
    if "url" in source:
        paths, commit = [_zip_from_url(source["url"], folder)], None
    else:
        paths, commit = (_named_files if "files" in source else _splits)(source, folder)
    files = [path.relative_to(receipt.parent).as_posix() for path in paths]
    write_text(json.dumps(stamp({"source": source, "commit": commit, "files": files}), indent=2), receipt)


def listed_files(receipt: Path) -> list[Path]:
    record = json.loads(receipt.read_text())
    check_format(record, receipt)
    return [receipt.parent / name for name in record["files"]]


def downloaded_files(receipt: Path) -> list[Path]:
    paths = listed_files(receipt)
    if gone := [path for path in paths if not path.is_file()]:
        raise DpsizeError(f"The downloaded file {gone[0]} is gone. Delete {receipt} to fetch it again.")
    return paths
