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
    return next((folder / name for name in _YELP_FILES if (folder / name).is_file()), None)


def yelp_instructions(folder: Path) -> str:
    return (
        "Yelp's reviews cannot be downloaded for you. Accept the terms of the Yelp Open Dataset at "
        f"https://www.yelp.com/dataset, and put one of {', '.join(_YELP_FILES)} in {folder}/."
    )


def local_files(path: Path, key: str) -> list[Path]:
    """A local copy is one file, or a folder of Parquet shards of which only the training split counts."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise DpsizeError(f"The file {path}, named by {key}, does not exist.")
    shards = sorted(path.rglob("train*.parquet")) or sorted(path.glob("*.parquet"))
    if not shards or len({shard.parent for shard in shards}) > 1:
        raise DpsizeError(
            f"{key} must name a file, or a folder with one set of Parquet shards; {path} is neither."
        )
    return shards


def copied_files(dataset: CorpusDataset, key: str = "path") -> list[Path]:
    """Of the local copy that its `path` names."""
    path = Path(str(dataset.path))
    if dataset.corpus == "yelp" and not path.is_file():
        return list(filter(None, [find_yelp(path)]))
    return local_files(path, key)
