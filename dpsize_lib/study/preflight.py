"""Checks on users' files that run while the jobs are planned, so that a fault costs no compute."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.config.datasets import FileDataset, KeywordLabel, PublicText, SubsetDataset
from dpsize_lib.config.files import require_file
from dpsize_lib.config.plugins import Plugin
from dpsize_lib.disk.checksums import is_quick
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import check_classes
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.plugins import source_file
from dpsize_lib.study.config import Config
from dpsize_lib.study.sources import Sources
from dpsize_lib.study.variants import Variant


def check_model(settings: object, key: str) -> None:
    """A Hub name is left to the job, but a user's module, and what can only be a folder, must exist."""
    if isinstance(settings, Plugin):
        source_file(settings.type, settings.group)
    if isinstance(settings, ModelSettings):
        name = settings.model
        if (name.startswith((".", "/", "~")) or name.count("/") > 1) and not Path(name).is_dir():
            raise DpsizeError(f"The folder {name}, named by {key}.model, does not exist.")


def check_mechanism_files(settings: MechanismSettings, key: str) -> None:
    check_model(settings, key)
    for name, path in settings.all_reads().items():
        require_file(path, f"{key}.{name}")


class Preflight:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._rows: dict[str, int | None] = {}
        self._attribute_values: dict[str, int] = {}
        self._labels: dict[str, int] = {}
        self._separate: set[tuple[str, str]] = set()

    def check_dataset(self, name: str) -> int | None:
        """Check a dataset's source, and return its number of rows if that is cheap to know."""
        if name not in self._rows:
            self._rows[name] = self._inspect(name)
        return self._rows[name]

    def _inspect(self, name: str) -> int | None:
        from dpsize_lib.corpora.selection import plain_labels
        from dpsize_lib.corpora.shards import Shards, check_headers

        dataset = self.config.datasets[name]
        if isinstance(dataset, SubsetDataset):
            available = self.check_dataset(dataset.subset_of)
            if available and dataset.rows and dataset.rows > available:
                raise DpsizeError(
                    f"datasets.{name}.rows is {dataset.rows}, but '{dataset.subset_of}' has {available} rows."
                )
            values = self._attribute_values.get(dataset.subset_of)
            if values and dataset.top_attributes and dataset.top_attributes > values:
                raise DpsizeError(
                    f"datasets.{name}.top_attributes is {dataset.top_attributes}, but '{dataset.subset_of}' "
                    f"has {values} attribute values."
                )
            return dataset.rows
        if (
            isinstance(dataset, CorpusDataset)
            or dataset.huggingface
            or Sources(self.config).source_is_deleted(name)
        ):
            return None
        if dataset.path and dataset.path.is_dir() and not dataset.files[0].exists():
            raise DpsizeError(
                f"The folder {dataset.path} holds no .txt file and no saved data set. For tables in it, give "
                "a glob such as folder/*.csv."
            )
        for file in dataset.files:
            require_file(file, f"datasets.{name}.{'lines' if dataset.lines else 'path'}")
        choices = (
            dataset.keep,
            dataset.drop,
            dataset.drop_labels,
            dataset.top_attributes,
            dataset.rows_per_author,
        )
        selects = any(choices) or dataset.validation or isinstance(dataset.label, KeywordLabel)
        if not is_quick(dataset.files) or dataset.incomplete_rows == "drop" or selects:
            check_headers(dataset)
            self._check_filters(dataset)
            return None
        source = Shards.of(dataset)
        if isinstance(dataset.label, str) and source.has_numbered_classes(dataset.label):
            return None  # its unlabelled rows are left out
        if dataset.attribute:
            self._attribute_values[name] = source.column(dataset.attribute).nunique()
        if isinstance(dataset.label, str) and not dataset.label_map:
            self._labels[name] = plain_labels(source.column(dataset.label)).nunique()
        return len(source)

    def _check_filters(self, dataset: FileDataset) -> None:
        """Check them here too, since a stored dataset is not built again."""
        from dpsize_lib.corpora.datasets import wanted_rows
        from dpsize_lib.corpora.shards import Shards

        if (dataset.keep or dataset.drop) and is_quick(dataset.files):
            wanted_rows(Shards.of(dataset), dataset)

    def check_word_lists(self, name: str) -> None:
        for path in self.config.word_lists[name].vectors if name in self.config.word_lists else ():
            require_file(path, f"word_lists.{name}.vectors")

    def check_adaptation(self, variant: Variant, datasets: Iterable[str]) -> None:
        """Its public text, if it has any, exists and is none of these datasets."""
        datasets = list(datasets)
        for setting, public in variant.settings.public_texts().items():
            key = f"mechanisms.{variant.mechanism}.{setting}"
            require_file(public.file, f"{key}.path")
            unchecked = [name for name in datasets if (key, name) not in self._separate]
            self.check_public_text(public, key, unchecked)
            self._separate.update((key, name) for name in unchecked)

    def check_public_text(self, adapt: PublicText, key: str, datasets: Iterable[str]) -> None:
        """Before hours of training. The rewriting checks again, whatever the size or source of a dataset."""
        from dpsize_lib.corpora.public_text import fingerprints, read_public_text, require_separate_source
        from dpsize_lib.corpora.shards import Shards

        public = None
        for name in datasets:
            root = self.config.root(name)
            files = root.files if isinstance(root, FileDataset) else []
            if not isinstance(root, FileDataset) or not files or not files[0].is_file():
                continue
            if any(map(adapt.file.samefile, files)):
                raise DpsizeError(
                    f"{key}.path is the file of dataset '{name}'. It must be separate public text."
                )
            if is_quick(files) and is_quick([adapt.file]):
                public = fingerprints(read_public_text(adapt)) if public is None else public
                require_separate_source(public, Shards.of(root), root, f"dataset '{name}'", key)

    def check_size(self, name: str, size: float) -> None:
        from dpsize_lib.corpora.subsample import split_counts

        if rows := self.check_dataset(name):
            split_counts(rows, size, self.config.validation, name)
        check_classes(self._labels.get(name, 0), "label", name)
        check_classes(self._attribute_values.get(name, 0), "attribute", name)


def check_writable(folder: Path) -> None:
    """The folder and all below it, or the one that it would be made in."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise DpsizeError(f"{nearest} is a file, where the study needs a folder.")
    for path in (path for path, _, _ in os.walk(folder)) if nearest == folder else [str(nearest)]:
        if not os.access(path, os.W_OK | os.X_OK):
            raise DpsizeError(f"The folder {path} is not writable. Change its permissions, or set 'results'.")


def check_made_with(path: Path, settings: str) -> None:
    from dpsize_lib.disk.storage import read_record

    if path.exists() and read_record(path)["settings"] != json.loads(settings):
        raise DpsizeError(
            f"{path} was made with other settings than the present ones. Delete it and run again."
        )
