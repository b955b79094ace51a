"""The jobs that fetch, build, split and sample the datasets."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.jobs.outside import models_in
from dpsize_lib.jobs.versions import job_settings
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.store.specification import Specification
from dpsize_lib.study.layout import Study


def download_corpus(study: Study, source: str) -> Specification:
    return Specification(job_settings("download", source=study.sources.downloads()[source]))


def used_models(study: Study, with_encoder: bool) -> list[ModelSettings]:
    """Return the Hub models that the selected datasets' mechanisms, classifiers and attacks load."""
    models: list[ModelSettings] = []
    for variant in study.variants_of(study.selected):
        models += variant.settings.downloads()
    for name in study.config.classifier:
        models += models_in(study.config.classifiers[name])
    for attack in study.chosen_attacks().values():
        models += attack.downloads()
    if with_encoder:
        models.append(study.config.neighbors.encoder)
    return [model for model in models if not Path(model.model).is_dir()]


def models_to_fetch(study: Study) -> list[dict[str, Any]]:
    """Return each Hub model once, with its commit. The encoder is among them, since the preview needs it."""
    entries = []
    for model in used_models(study, with_encoder=True):
        entry = {"model": model.model, "revision": model.revision, "commit": study.models.commit_of(model)}
        if entry not in entries:
            entries.append(entry)
    return entries


def models_are_fetched(study: Study) -> bool:
    """Tell whether the target `fetch` has put all of the study's models into the cache."""
    listing = study.config.results / "fetched.json"
    if not listing.is_file():
        return False
    fetched = json.loads(listing.read_bytes())["models"]
    return all(model in fetched for model in models_to_fetch(study))


def fetch(study: Study) -> Specification:
    settings = job_settings("download", models=models_to_fetch(study))
    return Specification(settings, study.sources.download_listings(study.selected))


def build_dataset(study: Study, dataset: str) -> Specification:
    """Specify a subset, a downloaded corpus or the user's own files.

    The values of a filter may be people's names, so the settings hold only their number and their hash.
    """
    source = study.config.datasets[dataset]
    settings = job_settings("dataset", dataset=dataset, source=source.content())
    if isinstance(source, SubsetDataset):
        settings["seed"] = study.config.sample_seed
        return Specification(settings, [study.dataset_file(source.subset_of)])

    unrecorded: dict[str, Any] = {}
    if isinstance(source, FileDataset) and source.personal_filters:
        settings["source"] = source.withheld().content()
        settings["filters"] = key_of(source.personal_filters)
        unrecorded["filters"] = source.personal_filters
    if download := study.sources.download(dataset):
        settings["download"] = download
        return Specification(settings, [study.sources.download_listing(dataset)], unrecorded=unrecorded)

    files = study.sources.files(dataset)
    if study.sources.is_deleted(dataset):
        deleted = files[0] if files else study.sources.yelp_folder(dataset)
        return Specification(settings, deleted_source=deleted)
    if not isinstance(source, FileDataset):
        unrecorded["files"] = list(map(str, files))  # Where a corpus lies does not shape the dataset.
    return Specification(
        settings, sources={"corpus": study.sources.fingerprint(dataset)}, unrecorded=unrecorded
    )


def describe_dataset(study: Study, dataset: str) -> Specification:
    return Specification(job_settings("report", dataset=dataset), [study.dataset_file(dataset)])


def split_dataset(study: Study, dataset: str, size: str) -> Specification:
    settings = job_settings(
        "split",
        dataset=dataset,
        size=float(size),
        validation=study.validation(dataset).model_dump(),
        seed=study.config.sample_seed,
    )
    return Specification(settings, [study.dataset_file(dataset)])


def texts_files(study: Study, dataset: str, variants: Iterable[str]) -> list[str]:
    """Return the dataset, and the rewrites of these variants."""
    return [study.texts_file(dataset, variant) for variant in dict.fromkeys([ORIGINAL, *variants])]


def sample_inputs(study: Study, dataset: str, variant: str, size: str) -> list[str]:
    """Return the files that a sample is put together from."""
    return [*texts_files(study, dataset, [variant]), study.split_file(dataset, size)]


def subsample_variant(study: Study, dataset: str, variant: str, size: str) -> Specification:
    settings = job_settings("subsample", dataset=dataset, size=float(size), variant=variant)
    if study.is_synthetic(variant):
        synthetic = study.file("synthetic", dataset=dataset, variant=variant, size=size)
        return Specification(settings, [*sample_inputs(study, dataset, ORIGINAL, size), synthetic])
    return Specification(settings, sample_inputs(study, dataset, variant, size))
