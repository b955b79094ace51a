"""Whether the files outside a study are still those whose fingerprints format 1 kept among a job's settings.

Format 1 had none for a local model, nor for a plug-in's imports and option files. These count as unchanged.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dpsize_lib.config.base import Settings
from dpsize_lib.config.plugins import Plugin
from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.plugins import source_file
from dpsize_lib.store.specification import PlannedJob
from dpsize_lib.study.layout import Study

FINGERPRINT_KEYS = ("fingerprint", "fingerprints", "never_write_fingerprint")
_LARGE_BYTES = 50_000_000
_MOST_LISTED_FILES = 1900


def file_fingerprint(path: Path) -> str:
    """Return a file's fingerprint of format 1, which for a large file was its size."""
    size = path.stat().st_size
    return f"{size} bytes" if size > _LARGE_BYTES else fingerprint(path)


def _plugin_fingerprint(settings: Plugin) -> str | None:
    path = source_file(settings.type, settings.group)
    if path is None:
        return None
    if path.name == "__init__.py":
        return key_of([file_fingerprint(file) for file in sorted(path.parent.rglob("*.py"))])
    return file_fingerprint(path)


def _fingerprints_of(settings: Settings) -> dict[str, Any]:
    """Return the fingerprints of a mechanism or a classifier."""
    files = settings.all_reads() if isinstance(settings, Declaration) else {}
    if isinstance(settings, Plugin):
        lists = {f"{key}_fingerprint": file_fingerprint(path) for key, path in files.items()}
        return {"fingerprint": _plugin_fingerprint(settings), **lists}
    checksums = [file_fingerprint(path) for path in files.values()]
    if not checksums:
        return {}
    return {"fingerprint": checksums[0] if len(checksums) == 1 else key_of(checksums)}


def _corpus_is_unchanged(study: Study, name: str, record: Mapping[str, Any]) -> bool:
    files = study.sources.files(name)
    checksums = [file_fingerprint(file) for file in files]
    columns_from_path = len(getattr(study.config.datasets[name], "from_path", None) or ())
    if columns_from_path or len(files) > _MOST_LISTED_FILES:
        folders = [file.absolute().parts[-1 - columns_from_path : -1] for file in files]
        checksums = [key_of([checksums, folders])]
    if record["settings"].get("fingerprints", []) != checksums:
        return False
    large_files = [file for file in files if file.stat().st_size > _LARGE_BYTES]
    return "large_sources" not in record or record["large_sources"] == list(map(fingerprint, large_files))


def deleted_sources(job: PlannedJob, record: Mapping[str, Any]) -> dict[str, str]:
    """Return the sources of a job whose files are gone, so that its result stays current if they return."""
    large_files = iter(record.get("large_sources", ()))
    checksums = []
    for checksum in record["settings"].get("fingerprints", ()):
        checksums.append(next(large_files, checksum) if checksum.endswith(" bytes") else checksum)
    if job.rule != "build_dataset":
        return job.specification.sources | {"rewrites": key_of(checksums)}
    is_one_key_for_all = len(checksums) == 1 and len(checksums[0]) == len(key_of(None))
    if is_one_key_for_all:
        return {"corpus": checksums[0]}
    return {"corpus": key_of([checksums, [[] for _ in checksums]])}


def sources_are_unchanged(study: Study, job: PlannedJob, record: Mapping[str, Any]) -> bool:
    """Tell whether the job's sources are those that the result with this record was made from."""
    stored = record["settings"]
    if job.specification.deleted_source:
        return True
    if job.rule == "build_dataset":
        return _corpus_is_unchanged(study, job.wildcards["dataset"], record)

    expected: dict[str, Any] = {}
    if job.rule == "build_word_lists":
        vectors = study.config.word_lists[job.wildcards["lists"]].vectors
        expected["fingerprints"] = list(map(file_fingerprint, vectors))
    elif "classifier" in job.settings:
        expected = _fingerprints_of(study.config.classifiers[job.settings["classifier"]])
    elif "mechanism" in job.settings:
        variant = study.variants[job.settings["variant"]]
        expected = _fingerprints_of(variant.settings)
        if variant.settings.type.startswith("dpsize_lib."):  # Our own module has changed, as it may.
            expected["fingerprint"] = stored.get("fingerprint")
        if "rewrites" in job.specification.sources:
            finished_files = variant.rewritten_files(job.wildcards["dataset"])
            expected["fingerprints"] = list(map(file_fingerprint, finished_files))
    return expected == {key: stored[key] for key in FINGERPRINT_KEYS if key in stored}
