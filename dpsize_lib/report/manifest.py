"""A study's provenance, gathered from the records of its files and the logs of the jobs that made them."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.config.plugins import Plugin
from dpsize_lib.corpora.download import listed_files
from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.disk.storage import read_record, stamp
from dpsize_lib.jobs.measuring import score_dataset
from dpsize_lib.jobs.outside import plugin_sources
from dpsize_lib.jobs.rewriting import adapted_model
from dpsize_lib.jobs.versions import STAGE_VERSIONS
from dpsize_lib.mechanisms.words.word_lists import BUNDLED_LISTS_PATH
from dpsize_lib.runtime.job_log import USAGE_PREFIX, logged_json
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.store.receipts import read_receipt
from dpsize_lib.study.layout import Study

_MOST_LISTED_FILES = 100


def _has_one_checksum(study: Study, name: str) -> bool:
    """Tell whether a dataset's files go unlisted: they are many, or their folders may name people."""
    dataset = study.config.datasets[name]
    if not isinstance(dataset, FileDataset):
        return False
    return bool(dataset.from_path) or len(dataset.files) > _MOST_LISTED_FILES


def _corpus_files(study: Study, name: str) -> list[Path]:
    if not study.sources.download(name):
        return study.sources.files(name)
    listing = Path(study.sources.download_listing(name))
    return listed_files(listing) if listing.exists() else [listing]


def _mechanism_files(study: Study) -> list[Path]:
    files = []
    for dataset in study.selected:
        for variant in study.variants_of([dataset]):
            files += variant.rewritten_files(dataset)
    for variant in study.variants_of(study.selected):
        settings = variant.settings
        files += settings.all_reads().values()
        files += [public_text.file for public_text in settings.public_texts().values()]
        if settings.word_lists in study.config.word_lists:
            files.append(Path(study.word_list_file(settings.word_lists)))
        if model := adapted_model(study, variant):
            files.append(Path(model))
    return files


def _input_checksums(study: Study) -> dict[str, str | None]:
    """Return the checksum of each file and class that the study read. A file that was deleted has None."""
    checksums: dict[str, str | None] = {}
    files = []
    for name in map(study.config.root_name, study.selected):
        if _has_one_checksum(study, name):
            receipt = read_receipt(study.dataset_file(name), study.config.results)
            checksums[f"dataset:{name}"] = receipt.sources.get("corpus") if receipt else None
        else:
            files += _corpus_files(study, name)
    for file in files + _mechanism_files(study):
        is_bundled = file.parent == BUNDLED_LISTS_PATH.parent
        file_name = f"bundled:{file.name}" if is_bundled else file.as_posix()
        checksums[file_name] = fingerprint(file) if file.exists() else None
    mechanisms = [variant.settings for variant in study.variants_of(study.selected)]
    classifiers = [study.config.classifiers[name] for name in study.config.classifier]
    for settings in [*mechanisms, *classifiers]:
        if isinstance(settings, Plugin):
            checksums[settings.type] = key_of(plugin_sources(settings))
    return checksums


def _dataset_commits(study: Study) -> dict[str, str]:
    commits = {}
    for path in map(Path, study.sources.download_listings(study.selected)):
        listing = json.loads(path.read_text()) if path.exists() else {}
        if listing.get("commit"):
            commits[listing["source"]["repository"]] = listing["commit"]
    return commits


def _records(study: Study) -> list[dict[str, Any]]:
    """Return the records of all results that a model may have had a part in."""
    files = set()
    for dataset in study.selected:
        files.update(score_dataset(study, dataset).inputs)
        files.update(study.embeddings_files(dataset, study.text_names(dataset)))
        if study.synthesizers_of([dataset]):
            files.add(study.file("embeddings", dataset=dataset, variant=ORIGINAL))
    records = [read_record(Path(file)) for file in files if Path(file).exists()]
    for variant in study.variants_of(study.selected):
        folder = adapted_model(study, variant)
        if folder and Path(folder, "dpsize.json").exists():
            records.append(json.loads(Path(folder, "dpsize.json").read_text()))
    return records


def _model_revisions(study: Study) -> dict[str, list[str]]:
    """Return the revisions at which each model was loaded, by the word of the jobs that loaded it."""
    revisions = defaultdict(set)
    for record in _records(study):
        for model, revision in record.get("model_revisions", {}).items():
            if revision:
                revisions[model].add(revision)
        if revision := record.get("provenance", record).get("model_revision"):
            settings = record["settings"]
            options = settings.get("mechanism") or settings.get("options") or settings["encoder"]
            revisions[options.get("model") or options["type"]].add(revision)
    return {model: sorted(revisions[model]) for model in sorted(revisions)}


def _stages(usages: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    stages = {}
    for stage, version in STAGE_VERSIONS.items():
        jobs = [usage for usage in usages if usage["stage"] == stage]
        if jobs:
            stages[stage] = {
                "version": version,
                "jobs": len(jobs),
                "seconds": round(sum(job["seconds"] for job in jobs), 1),
                "peak_mb": max(job["peak_mb"] for job in jobs),
            }
    return stages


def _library_versions(usages: list[dict[str, Any]]) -> dict[str, list[str]]:
    versions = defaultdict(set)
    for usage in usages:
        for library, version in usage["versions"].items():
            versions[library].add(version)
    return {library: sorted(versions[library]) for library in sorted(versions)}


def manifest(study: Study, shown_config: dict[str, Any]) -> dict[str, Any]:
    """Return the content of manifest.json."""
    config = study.config
    logged_usages = [logged_json(log, USAGE_PREFIX) for log in sorted(config.results.glob("logs/**/*.log"))]
    usages = [usage for usage in logged_usages if usage]
    return stamp(
        {
            "commits": sorted({usage["commit"] for usage in usages if usage["commit"]}),
            "versions": _library_versions(usages),
            "hardware": sorted({usage["hardware"] for usage in usages}),
            "model_revisions": _model_revisions(study),
            "dataset_commits": _dataset_commits(study),
            "input_sha256": _input_checksums(study),
            "seeds": {
                "training": config.seeds,
                "sample": config.sample_seed,
                "noise": config.noise_seeds or config.noise_seed,
            },
            "stages": _stages(usages),
            "config": shown_config,
        }
    )
