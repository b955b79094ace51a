"""A study's provenance, gathered from the records of its files and the logs of the jobs that made them."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from dpsize_lib.config.plugins import Plugin, plugin_fingerprint
from dpsize_lib.corpora.download import listed_files
from dpsize_lib.disk.checksums import digest
from dpsize_lib.disk.storage import read_record, stamp
from dpsize_lib.mechanisms.words.word_lists import BUNDLED_LISTS_PATH
from dpsize_lib.runtime.job import read_log
from dpsize_lib.study.jobs import Study
from dpsize_lib.study.sources import stored_record
from dpsize_lib.study.variants import adapted_model
from dpsize_lib.study.versions import STAGE_VERSIONS


def _inputs(study: Study) -> dict[str, str | None]:
    """A file that was deleted after use has no hash."""
    files, bulk = list[Path](), dict[str, str]()
    for name in map(study.config.root_name, study.selected):
        if study.download_source(name):
            receipt = Path(study.download_receipt(name))
            files += listed_files(receipt) if receipt.exists() else [receipt]
        elif study.reads_in_bulk(name):  # too many to list, and their folders may be people's names
            bulk[f"dataset:{name}"] = stored_record(study.dataset_file(name))["settings"]["fingerprints"][0]
        else:
            files += study.source_files(name)
    for name in study.selected:
        files += [file for variant in study.variants_of([name]) for file in variant.rewritten_files(name)]
    for variant in study.variants_of(study.selected):
        settings = variant.settings
        files += [
            *settings.all_reads().values(),
            *(public.file for public in settings.public_texts().values()),
        ]
        files += map(
            Path, filter(None, [*study.word_list_files([variant]), adapted_model(study.config, variant)])
        )
    hashes = {
        f"bundled:{file.name}" if file.parent == BUNDLED_LISTS_PATH.parent else file.as_posix(): (
            digest(file) if file.exists() else None
        )
        for file in dict.fromkeys(files)
    }
    used = [variant.settings for variant in study.variants_of(study.selected)]
    classes = [*used, *(study.config.classifiers[name] for name in study.config.classifier)]
    return hashes | bulk | {one.type: plugin_fingerprint(one) for one in classes if isinstance(one, Plugin)}


def _dataset_commits(study: Study) -> dict[str, str]:
    receipts = (
        json.loads(path.read_text()) for path in map(Path, study.download_receipts()) if path.exists()
    )
    return {one["source"]["repository"]: one["commit"] for one in receipts if one.get("commit")}


def _models(study: Study) -> dict[str, list[str]]:
    """A model has several revisions here if the Hub's changed while the study ran."""
    files = {file for dataset in study.selected for file in study.score_inputs(dataset)}
    files |= {file for dataset in study.selected for file in study.embeddings_files(dataset)}
    records = [read_record(Path(file)) for file in files if Path(file).exists()]
    adapted = {adapted_model(study.config, variant) for variant in study.variants_of(study.selected)}
    notes = (Path(folder, "dpsize.json") for folder in adapted if folder)
    records += [json.loads(note.read_text()) for note in notes if note.exists()]
    revisions = defaultdict(set)
    for record in records:
        for model, revision in record.get("model_revisions", {}).items():
            if revision:
                revisions[model].add(revision)
        if revision := record.get("provenance", record).get("model_revision"):
            made = record["settings"]
            used = made.get("mechanism") or made.get("options") or made["encoder"]
            revisions[used.get("model") or used["type"]].add(revision)
    return {model: sorted(found) for model, found in sorted(revisions.items())}


def manifest(study: Study, shown: dict[str, Any]) -> dict[str, Any]:
    config, logs = study.config, sorted(study.config.results.glob("logs/**/*.log"))
    usages = [usage for _, usage in map(read_log, logs) if usage]
    stages: dict[str, dict[str, Any]] = {}
    for stage in STAGE_VERSIONS:
        if jobs := [usage for usage in usages if usage["stage"] == stage]:
            stages[stage] = {
                "version": STAGE_VERSIONS[stage],
                "jobs": len(jobs),
                "seconds": round(sum(job["seconds"] for job in jobs), 1),
                "peak_mb": max(job["peak_mb"] for job in jobs),
            }
    versions = defaultdict(set)
    for name, version in (item for usage in usages for item in usage["versions"].items()):
        versions[name].add(version)
    return stamp(
        {
            "commits": sorted({usage["commit"] for usage in usages if usage["commit"]}),
            "versions": {name: sorted(found) for name, found in sorted(versions.items())},
            "hardware": sorted({usage["hardware"] for usage in usages}),
            "model_revisions": _models(study),
            "dataset_commits": _dataset_commits(study),
            "input_sha256": _inputs(study),
            "seeds": {"training": config.seeds, "sample": config.sample_seed, "noise": config.noise_seed},
            "stages": stages,
            "config": shown,
        }
    )
