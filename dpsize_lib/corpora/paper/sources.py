"""Where each of the paper's corpora comes from."""

from pathlib import Path
from typing import Any

from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.errors import DpsizeError

DOWNLOADS: dict[str, dict[str, Any]] = {
    "ag_news": {
        "repository": "fancyzhx/ag_news",
        "revision": "eb185aade064a813bc0b7f42de02595523103ca4",
        "files": "data/train-*.parquet",
    },
    "mnli": {
        "repository": "nyu-mll/glue",
        "revision": "bcdcba79d07bc864c1c254ccfcedcce55bcc9a8c",
        "files": "mnli/train-*.parquet",
    },
    "twitter": {
        "repository": "enryu43/twitter100m_tweets",
        "revision": "5d742bec6f777adf262006017cd3b67e985b0874",
        "files": "data/train-*.parquet",
    },
    "trustpilot": {
        "url": "https://bitbucket.org/lowlands/release/raw/fd60e8b4fbb12f0175e0f26153e289bbe2bfd71c"
        "/WWW2015/data/united_states.auto-adjusted_gender.geocoded.jsonl.zip"
    },
}
YELP_REVIEWS = "yelp_academic_dataset_review.json"
# Outermost first, so that unpacking an archive beside itself reruns nothing.
_YELP_FILES = ("Yelp-JSON.zip", "yelp_dataset.tar", YELP_REVIEWS)


def find_yelp(folder: Path) -> Path | None:
    """Return Yelp's download in a folder, packed or not, or None if it is not there."""
    for name in _YELP_FILES:
        if (folder / name).is_file():
            return folder / name
    return None


def yelp_instructions(folder: Path) -> str:
    """Return the message that tells a user how to get Yelp's reviews."""
    return (
        "Yelp's reviews cannot be downloaded for you. Accept the terms of the Yelp Open Dataset at "
        f"https://www.yelp.com/dataset, and put one of {', '.join(_YELP_FILES)} in {folder}/."
    )


def local_files(path: Path, key: str) -> list[Path]:
    """Return a local copy's files: one file, or a folder's Parquet shards of the training split."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise DpsizeError(f"The file {path}, named by {key}, does not exist.")
    shards = sorted(path.rglob("train*.parquet")) or sorted(path.glob("*.parquet"))
    folders = {shard.parent for shard in shards}
    if len(folders) != 1:
        raise DpsizeError(
            f"{key} must name a file, or a folder with one set of Parquet shards; {path} is neither."
        )
    return shards


def copied_files(dataset: CorpusDataset, key: str = "path") -> list[Path]:
    """Return the files of the local copy that a dataset's `path` names. Errors call that setting `key`."""
    path = Path(str(dataset.path))
    if dataset.corpus == "yelp" and not path.is_file():
        file = find_yelp(path)
        return [file] if file else []
    return local_files(path, key)
