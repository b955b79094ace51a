"""Checks on users' files that run while the jobs are planned, so that a fault costs no compute."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from dpsize_lib.config.base import Settings
from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.config.datasets import FileDataset, KeywordLabel, PublicText, SubsetDataset
from dpsize_lib.config.files import require_file
from dpsize_lib.config.plugins import Plugin
from dpsize_lib.corpora.paper.sources import yelp_instructions
from dpsize_lib.disk.checksums import is_quick
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.outside import models_in
from dpsize_lib.jobs.rewriting import rewrites_are_deleted, variants_adapted_as
from dpsize_lib.limits import check_classes
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.plugins import source_file
from dpsize_lib.store.paths import variant_name
from dpsize_lib.study.layout import Study
from dpsize_lib.study.variants import Variant


def check_model(settings: Settings, key: str) -> None:
    """Require a user's module, and a model that can only be a folder. A Hub name is left to the job."""
    if isinstance(settings, Plugin):
        source_file(settings.type, settings.group)
    for model in models_in(settings):
        name = model.model
        looks_like_path = name.startswith((".", "/", "~")) or name.count("/") > 1
        if looks_like_path and not Path(name).is_dir():
            raise DpsizeError(f"The folder {name}, named by {key}.model, does not exist.")


def check_mechanism_files(settings: MechanismSettings, key: str) -> None:
    """Require all that a mechanism reads. `key` is its place in the configuration."""
    check_model(settings, key)
    for name, path in settings.all_reads().items():
        require_file(path, f"{key}.{name}")


@dataclass(frozen=True)
class _Counts:
    """What is cheap to know of a dataset before it is built. A count that is not known is 0."""

    rows: int = 0
    labels: int = 0
    attribute_values: int = 0


class Preflight:
    """Checks what each job of a study will read. No source is read for the same check twice."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._config = study.config
        self._counts: dict[str, _Counts] = {}
        self._checked_public_texts: set[tuple[str, str]] = set()
        self.compares_public_texts = True
        """A command that only reads results can do without. Rewriting and releasing compare them again."""
        self.obstacles: list[str] = []
        """What the user has to do before a real run. A dry run goes on without it."""

    def check_job(self, rule: str, wildcards: Mapping[str, str]) -> None:
        """Check whatever the job's rule and wildcards name."""
        study = self._study
        dataset = wildcards.get("dataset")
        if rule == "build_dataset":
            self._check_dataset(wildcards["dataset"])
        elif rule == "split_dataset":
            self._check_size(wildcards["dataset"], float(wildcards["size"]))
        elif rule == "build_word_lists":
            self.check_word_lists(wildcards["lists"])
        elif rule == "adapt_bart":
            self._check_adapted_model(wildcards["adapted"])
        elif rule in ("list_guarantees", "list_exposure"):
            for variant in study.variants_of(study.selected):
                check_mechanism_files(variant.settings, f"mechanisms.{variant.mechanism}")
        elif rule in ("embed_texts", "preview_variant"):
            check_model(self._config.neighbors.encoder, "neighbors.encoder")
        elif rule == "embed_public_texts":
            for variant in study.synthesizers_of(study.selected):
                check_mechanism_files(variant.settings, f"mechanisms.{variant.mechanism}")

        if variant_of_job := study.variants.get(variant_name(wildcards.get("variant", ""))):
            self.check_variant(variant_of_job, dataset)
        if classifier := wildcards.get("classifier"):
            check_model(self._config.classifiers[classifier], f"classifiers.{classifier}")
        if attack := wildcards.get("attack"):
            check_model(study.chosen_attacks()[attack], f"attack_options.{attack}")

    def check_word_lists(self, name: str) -> None:
        """Require the vectors behind word lists that the study builds."""
        if name in self._config.word_lists:
            for path in self._config.word_lists[name].vectors:
                require_file(path, f"word_lists.{name}.vectors")

    def check_variant(self, variant: Variant, dataset: str | None) -> None:
        """Check the files that a variant reads, on this dataset if one is given."""
        key = f"mechanisms.{variant.mechanism}"
        self._check_public_texts(variant, [dataset] if dataset else [])
        if dataset and not rewrites_are_deleted(self._study, dataset, variant):
            for path in variant.rewritten_files(dataset):
                require_file(path, f"{key}.path")
        check_mechanism_files(variant.settings, key)

    def _check_adapted_model(self, folder_name: str) -> None:
        variants = variants_adapted_as(self._study, folder_name)
        datasets = []
        for name in self._study.selected:
            if any(variant in variants for variant in self._study.variants_of([name])):
                datasets.append(name)
        self._check_public_texts(variants[0], datasets)

    def _check_dataset(self, name: str) -> _Counts:
        """Check a dataset's source, and return what is cheap to know of it."""
        if name not in self._counts:
            dataset = self._config.datasets[name]
            if isinstance(dataset, SubsetDataset):
                self._counts[name] = self._check_subset(name, dataset)
            elif self._study.sources.download(name) or self._study.sources.is_deleted(name):
                self._counts[name] = _Counts()
            elif isinstance(dataset, CorpusDataset):
                self._check_corpus(name, dataset)
                self._counts[name] = _Counts()
            elif Path(self._study.dataset_file(name)).exists():
                # A doubt about a row must not lock a stored study. A job that builds it again stops there.
                self._counts[name] = _check_files(name, dataset.with_every_row())
            else:
                self._counts[name] = _check_files(name, dataset)
        return self._counts[name]

    def _check_subset(self, name: str, subset: SubsetDataset) -> _Counts:
        parent = self._check_dataset(subset.subset_of)
        if subset.rows and 0 < parent.rows < subset.rows:
            raise DpsizeError(
                f"datasets.{name}.rows is {subset.rows}, but '{subset.subset_of}' has {parent.rows} rows."
            )
        if subset.top_attributes and 0 < parent.attribute_values < subset.top_attributes:
            raise DpsizeError(
                f"datasets.{name}.top_attributes is {subset.top_attributes}, but '{subset.subset_of}' "
                f"has {parent.attribute_values} attribute values."
            )
        return _Counts(rows=subset.rows or 0)

    def _check_corpus(self, name: str, corpus: CorpusDataset) -> None:
        sources = self._study.sources
        if not sources.corpus_files(name, corpus) and corpus.corpus == "yelp":
            instructions = yelp_instructions(sources.yelp_folder(name))
            if instructions not in self.obstacles:
                self.obstacles.append(instructions)

    def _check_size(self, name: str, size: float) -> None:
        from dpsize_lib.corpora.subsample import split_counts

        counts = self._check_dataset(name)
        if counts.rows:
            split_counts(counts.rows, size, self._config.validation, name)
        check_classes(counts.labels, "label", name)
        check_classes(counts.attribute_values, "attribute", name)

    def _check_public_texts(self, variant: Variant, datasets: list[str]) -> None:
        """Require that the variant's public text exists, and that it is none of these datasets."""
        for setting, public_text in variant.settings.public_texts().items():
            key = f"mechanisms.{variant.mechanism}.{setting}"
            require_file(public_text.file, f"{key}.path")
            roots = dict.fromkeys(map(self._config.root_name, datasets))
            unchecked = [name for name in roots if (key, name) not in self._checked_public_texts]
            self._require_separate(public_text, key, unchecked)
            self._checked_public_texts.update((key, name) for name in unchecked)

    def _require_separate(self, public_text: PublicText, key: str, datasets: Iterable[str]) -> None:
        """Compare small files before hours of training. The rewriting checks again, whatever their size."""
        for name in datasets:
            root = self._config.root(name)
            if not isinstance(root, FileDataset) or not root.files or not root.files[0].is_file():
                continue
            if any(map(public_text.file.samefile, root.files)):
                raise DpsizeError(
                    f"{key}.path is the file of dataset '{name}'. It must be separate public text."
                )
            if self.compares_public_texts and is_quick(root.files) and is_quick([public_text.file]):
                from dpsize_lib.corpora.public_text import (
                    fingerprints,
                    read_public_text,
                    require_separate_source,
                )
                from dpsize_lib.corpora.shards import Shards

                public = fingerprints(read_public_text(public_text))
                require_separate_source(
                    public, Shards.of(root.with_every_row()), root, f"dataset '{name}'", key
                )


def _leaves_rows_out(dataset: FileDataset) -> bool:
    """Tell whether the dataset's rows, or its split, cannot be told from the length of its files."""
    choices = (
        dataset.keep,
        dataset.drop,
        dataset.drop_labels,
        dataset.top_attributes,
        dataset.rows_per_author,
        dataset.validation,
    )
    return any(choices) or dataset.incomplete_rows == "drop" or isinstance(dataset.label, KeywordLabel)


def _check_files(name: str, dataset: FileDataset) -> _Counts:
    """Check a user's own files. Large ones are checked by their headers alone."""
    from dpsize_lib.corpora.datasets import mark_wanted_rows
    from dpsize_lib.corpora.selection import plain_labels
    from dpsize_lib.corpora.shards import Shards, check_headers

    files = dataset.files
    if dataset.path and dataset.path.is_dir() and not files[0].exists():
        raise DpsizeError(
            f"The folder {dataset.path} holds no .txt file and no saved data set. For tables in it, give "
            "a glob such as folder/*.csv."
        )
    setting = "lines" if dataset.lines else "path"
    for file in files:
        require_file(file, f"datasets.{name}.{setting}")
    if not is_quick(files):
        check_headers(dataset)
        return _Counts()
    if _leaves_rows_out(dataset):
        check_headers(dataset)
        if dataset.keep or dataset.drop:
            mark_wanted_rows(
                Shards.of(dataset), dataset
            )  # A stored dataset is not built again, so check it here.
        return _Counts()

    source = Shards.of(dataset)
    labels = 0
    if isinstance(dataset.label, str):
        if source.has_numbered_classes(dataset.label):
            return _Counts()  # Its unlabelled rows are left out.
        if not dataset.label_map:
            labels = plain_labels(source.column(dataset.label)).nunique()
    attribute_values = source.column(dataset.attribute).nunique() if dataset.attribute else 0
    return _Counts(len(source), labels, attribute_values)
