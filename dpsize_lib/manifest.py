"""A study's provenance, gathered from the records of its files and the logs of the jobs that made them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dpsize_lib.checksums import digest
from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.corpora.download import downloaded_files
from dpsize_lib.job import USAGE_PREFIX
from dpsize_lib.stages import STAGE_VERSIONS
from dpsize_lib.storage import read_record, stamp
from dpsize_lib.study import ORIGINAL, Study
from dpsize_lib.variants import adapted_model, word_list_file

_BUNDLED = Path(__file__).parent / "data"


def _usages(logs: Path) -> Iterator[dict[str, Any]]:
    for log in sorted(logs.rglob("*.log")):
        found = re.findall(f"^{USAGE_PREFIX}(.*)$", log.read_text(errors="replace"), re.MULTILINE)
        yield from map(json.loads, found[-1:])


def _inputs(study: Study) -> dict[str, str]:
    files: list[Path] = []
    for name in study.selected:
        while isinstance(dataset := study.config.datasets[name], SubsetDataset):
            name = dataset.subset_of
        if study.download_source(name):
            files += downloaded_files(Path(study.download_receipt(name)))
        else:
            files += (
                [dataset.file] if isinstance(dataset, FileDataset) else map(Path, study.dataset_sources(name))
            )
    for variant in study.variants_of(study.selected):
        if adapt := getattr(variant.settings, "adapt", None):
            files += [adapt.file, Path(str(adapted_model(study.config, variant)))]
        if lists := getattr(variant.settings, "lists", None):
            files.append(
                _BUNDLED / "word_lists.parquet"
                if lists == "bundled"
                else Path(word_list_file(study.config, lists))
            )
    return {
        f"bundled:{file.name}" if file.parent == _BUNDLED else file.as_posix(): digest(file)
        for file in dict.fromkeys(files)
    }


def _models(study: Study) -> dict[str, list[str]]:
    """A model has several revisions here if the Hub's changed while the study ran."""
    files = {file for dataset in study.selected for file in study.score_inputs(dataset)}
    for dataset in (name for name in study.selected if study.config.datasets[name].neighbors):
        variants = [ORIGINAL, *(variant.name for variant in study.variants_of([dataset]))]
        files |= {f"{study.results}/embeddings/{dataset}/{variant}.parquet" for variant in variants}
    records = [read_record(Path(file)) for file in files if Path(file).exists()]
    adapted = {adapted_model(study.config, variant) for variant in study.variants_of(study.selected)}
    records += [json.loads(Path(folder, "dpsize.json").read_text()) for folder in adapted if folder]
    revisions = defaultdict(set)
    for record in records:
        if revision := record.get("provenance", record).get("model_revision"):
            made = record["settings"]
            revisions[(made.get("mechanism") or made.get("options") or made["encoder"])["model"]].add(
                revision
            )
    return {model: sorted(found) for model, found in sorted(revisions.items())}


def manifest(study: Study, shown: dict[str, Any]) -> dict[str, Any]:
    usages, config = list(_usages(study.config.results / "logs")), study.config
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
            "input_sha256": _inputs(study),
            "seeds": {"training": config.seeds, "sample": config.sample_seed, "noise": config.noise_seed},
            "stages": stages,
            "config": shown,
        }
    )
