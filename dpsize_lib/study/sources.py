"""Where the rows of each dataset come from: a user's files, a download, or another dataset."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.corpora.paper.sources import DOWNLOADS, copied_files
from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.errors import DpsizeError
from dpsize_lib.store.paths import KINDS
from dpsize_lib.study.config import Config

if TYPE_CHECKING:
    from dpsize_lib.corpora.shards import Shards


class Sources:
    """The sources of one configuration's datasets. Each method takes the name of a dataset."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def download(self, name: str) -> dict[str, Any] | None:
        """Return what has to be downloaded for the dataset, or None if its files are here."""
        dataset = self._config.datasets[name]
        if isinstance(dataset, FileDataset) and dataset.huggingface:
            return dataset.huggingface.source
        if not isinstance(dataset, CorpusDataset) or dataset.path:
            return None
        if mirror := getattr(dataset, "url", None):
            return {"url": mirror}
        return DOWNLOADS.get(dataset.corpus)

    def download_listing(self, name: str) -> str:
        """Return the file that lists a download. It is named after its source, so that studies share it."""
        source_key = hashlib.sha256(json.dumps(self.download(name)).encode()).hexdigest()[:8]
        corpus = self._config.datasets[name].content().get("corpus", "huggingface")
        return f"{self._config.downloads.as_posix()}/{corpus}-{source_key}.json"

    def download_listings(self, names: Iterable[str]) -> list[str]:
        """Return the listings of all downloads behind these datasets."""
        roots = map(self._config.root_name, names)
        return list(dict.fromkeys(self.download_listing(root) for root in roots if self.download(root)))

    def downloads(self) -> dict[str, dict[str, Any]]:
        """Return each source that has to be downloaded, by the stem of its listing."""
        sources = {}
        for name in self._config.datasets:
            if source := self.download(name):
                sources[Path(self.download_listing(name)).stem] = source
        return sources

    def yelp_folder(self, name: str) -> Path:
        """Return where the user is to put Yelp's corpus, which cannot be downloaded."""
        return getattr(self._config.datasets[name], "path", None) or self._config.downloads / "yelp"

    def corpus_files(self, name: str, dataset: CorpusDataset) -> list[Path]:
        """Return the user's copy of one of the paper's corpora. A path that names no file is an error."""
        if not dataset.path:
            dataset = dataset.model_copy(update={"path": self.yelp_folder(name)})
        return list(map(Path, copied_files(dataset, f"datasets.{name}.path")))

    def files(self, name: str) -> list[Path]:
        """Return the user's own files behind the dataset, whether or not they exist."""
        dataset = self._config.datasets[name]
        if isinstance(dataset, SubsetDataset) or self.download(name):
            return []
        if isinstance(dataset, FileDataset):
            return dataset.files
        try:
            return self.corpus_files(name, dataset)
        except DpsizeError:
            return []

    def fingerprint(self, name: str) -> str:
        """Return one checksum of the dataset's files, and of the folder names that it reads as columns."""
        files = self.files(name)
        columns_from_path = len(getattr(self._config.datasets[name], "from_path", None) or ())
        folders = [file.absolute().parts[-1 - columns_from_path : -1] for file in files]
        return key_of([list(map(fingerprint, files)), folders])

    def is_deleted(self, name: str) -> bool:
        """Tell whether the user's files are all gone, and the dataset that was built from them is stored."""
        if isinstance(self._config.datasets[name], SubsetDataset) or self.download(name):
            return False
        return self._stored_dataset(name).is_file() and not any(file.exists() for file in self.files(name))

    def downloaded(self, name: str) -> list[Path]:
        """Return the files of a dataset from the Hub, or none for any other."""
        from dpsize_lib.corpora.download import downloaded_files

        root = self._config.root(name)
        if not isinstance(root, FileDataset) or not root.huggingface:
            return []
        return downloaded_files(Path(self.download_listing(self._config.root_name(name))))

    def read(self, name: str, further_columns: Sequence[str] = (), every_row: bool = False) -> "Shards":
        """Read the dataset's file with these further columns, and with `every_row` its hidden rows too."""
        from dpsize_lib.corpora.shards import Shards

        root_name = self._config.root_name(name)
        root = self._config.root(name)
        if not isinstance(root, FileDataset):
            raise DpsizeError(
                f"Of the built corpus '{root_name}', only 'label', 'attribute' and 'id' can be kept."
            )
        files = self.downloaded(name)
        return Shards.of(root.with_every_row() if every_row else root, files, further=further_columns)

    def private_files(self, names: Iterable[str]) -> list[Path]:
        """Return the files whose permissions the results of these datasets inherit."""
        files = []
        for root in dict.fromkeys(map(self._config.root_name, names)):
            if getattr(self._config.datasets[root], "bundled", None):
                continue
            if self.is_deleted(root):
                files.append(self._stored_dataset(root))
            else:
                files += self.files(root)
        return files

    def _stored_dataset(self, name: str) -> Path:
        return self._config.results / KINDS["dataset"].format(dataset=name)
