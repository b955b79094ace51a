"""Whether a stored dataset still stands for its source, which may have changed or been deleted."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.disk.checksums import fingerprint, key_of, large_digests
from dpsize_lib.errors import DpsizeError
from dpsize_lib.study.layout import Layout
from dpsize_lib.study.versions import job_settings

if TYPE_CHECKING:
    from dpsize_lib.corpora.shards import Shards


def stored_record(path: str) -> dict[str, Any]:
    """Empty for a file that is missing or damaged."""
    from dpsize_lib.disk.storage import read_record

    try:
        return read_record(Path(path)) if Path(path).is_file() else {}
    except DpsizeError:
        return {}


class Sources(Layout):
    def source_files(self, name: str) -> list[Path]:
        """The user's own files behind a dataset that is no subset, whether or not they exist."""
        dataset = self.config.datasets[name]
        if self.download_source(name):
            return []
        if isinstance(dataset, FileDataset):
            return dataset.files
        try:
            return list(map(Path, self.dataset_sources(name)))
        except DpsizeError:
            return []

    def read_source(self, dataset: str, further: Sequence[str] = ()) -> "Shards":
        """Read all rows of the file behind a dataset, with these further columns."""
        from dpsize_lib.corpora.download import downloaded_files
        from dpsize_lib.corpora.shards import Shards

        name, root = self.config.root_name(dataset), self.config.root(dataset)
        if not isinstance(root, FileDataset):
            raise DpsizeError(
                f"Of the built corpus '{name}', only 'label', 'attribute' and 'id' can be kept."
            )
        files = downloaded_files(Path(self.download_receipt(name))) if root.huggingface else ()
        return Shards.of(root, files, further=further)

    def _descriptions(self, name: str) -> list[dict[str, Any]]:
        """First the one without people's names, then the one that 8575fe4 stored a dataset with."""
        dataset = self.config.datasets[name]
        plain = {"source": dataset.content()}
        if not (isinstance(dataset, FileDataset) and dataset.personal_filters):
            return [plain]
        return [{"source": dataset.withheld().content(), "filters": key_of(dataset.personal_filters)}, plain]

    def dataset_settings(self, name: str) -> str:
        dataset = self.config.datasets[name]
        extra: dict[str, Any] = {}
        if isinstance(dataset, SubsetDataset):
            extra["seed"] = self.config.sample_seed
        elif source := self.download_source(name):
            extra["download"] = source
        else:
            files = self.source_files(name)
            extra["fingerprints"] = found = list(map(fingerprint, files))
            if self.reads_in_bulk(name):
                above = len(getattr(dataset, "from_path", None) or ())
                folders = [file.absolute().parts[-1 - above : -1] for file in files]
                extra["fingerprints"] = [key_of([found, folders])]
        new, *older = (
            job_settings("dataset", dataset=name, **one, **extra) for one in self._descriptions(name)
        )
        stored = older and stored_record(self.dataset_file(name)).get("settings")
        return next((one for one in older if json.loads(one) == stored), new)

    def filter_values(self) -> str:
        """For the jobs' environment, which unlike their settings reaches no log."""
        datasets = self.config.datasets.items()
        return json.dumps(
            {name: one.personal_filters for name, one in datasets if isinstance(one, FileDataset)}
        )

    def source_is_deleted(self, name: str) -> bool:
        """And the stored dataset, which has the present settings, can stand in for it."""
        if isinstance(self.config.datasets[name], SubsetDataset) or self.download_source(name):
            return False
        if (files := self.source_files(name)) and any(map(Path.exists, files)):
            return False
        made = stored_record(self.dataset_file(name)).get("settings", {})
        return any(one.items() <= made.items() for one in self._descriptions(name))

    def large_source_changed(self, name: str) -> bool:
        """Costs a pass over the files, whose fingerprints hold only their sizes."""
        stored = stored_record(self.dataset_file(name)).get("large_sources")
        return bool(stored) and stored != large_digests(self.source_files(name))

    def dataset_is_current(self, name: str) -> bool:
        if self.source_is_deleted(name):
            return True
        dataset, made = self.config.datasets[name], stored_record(self.dataset_file(name)).get("settings")
        if isinstance(dataset, SubsetDataset) and not self.dataset_is_current(dataset.subset_of):
            return False
        return made == json.loads(self.dataset_settings(name))

    def private_files(self) -> list[Path]:
        """Those whose permissions the results inherit. A stored dataset stands in for a deleted source."""
        return [
            file
            for name in dict.fromkeys(map(self.config.root_name, self.selected))
            if not getattr(self.config.datasets[name], "bundled", None)
            for file in (
                [Path(self.dataset_file(name))] if self.source_is_deleted(name) else self.source_files(name)
            )
        ]
