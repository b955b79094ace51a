"""Reading how a result of format 1 was made: from its record, its log, and Snakemake's note of its job."""

import ast
import json
from base64 import urlsafe_b64encode
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.catalogue import declaration_of
from dpsize_lib.mechanisms.settings import Splittable
from dpsize_lib.runtime.job_log import SETTINGS_PREFIX, USAGE_PREFIX, logged_json
from dpsize_lib.store.paths import KINDS
from dpsize_lib.store.receipts import receipt_path
from dpsize_lib.study.pins import Pins, is_commit, model_key

_NO_FIRST_OUTPUT = ("attacker", "measures")


def old_record(path: Path) -> dict[str, Any] | None:
    """Return the record of a file of format 1, or None if the file is missing, damaged or newer."""
    from dpsize_lib.disk.storage import read_record

    if not path.is_file():
        return None
    try:
        record = read_record(path)
    except DpsizeError:
        return None
    return record if record["format_version"] == 1 else None


def files_without_receipt(results: Path) -> list[Path]:
    """Return the results of format 1 that have no receipt yet."""
    files = []
    for kind, pattern in KINDS.items():
        if kind in _NO_FIRST_OUTPUT:
            continue
        for path in sorted(results.glob(pattern.format_map(defaultdict(lambda: "[!.]*")))):
            if not receipt_path(path, results).exists() and old_record(path):
                files.append(path)
    return files


def log_of(output: Path, results: Path) -> Path:
    return (results / "logs" / output.relative_to(results)).with_suffix(".log")


def snakemake_note(output: str) -> dict[str, Any]:
    """Return what Snakemake noted of the job that wrote a file, or nothing if that note is lost."""
    name = urlsafe_b64encode(output.encode()).decode()
    try:
        return json.loads(Path(".snakemake/metadata", name).read_bytes())
    except (OSError, ValueError):
        return {}


def noted_settings(output: Path, results: Path) -> dict[str, Any] | None:
    """Return the settings of a finished job from its log or from Snakemake's note, if either is there."""
    log = log_of(output, results)
    if logged_json(log, USAGE_PREFIX):
        return logged_json(log, SETTINGS_PREFIX)
    try:
        [parameter] = snakemake_note(output.as_posix())["params"]
        return json.loads(ast.literal_eval(parameter))
    except (KeyError, ValueError, SyntaxError):
        return None


def cuts_unless_told(options: Mapping[str, Any]) -> bool:
    """Tell whether a mechanism's or classifier's stored settings cut long texts by being silent on it."""
    if "long_texts" in options or "type" not in options:
        return False
    return options["type"] == "transformer" or issubclass(declaration_of(options["type"]), Splittable)


def used_commits(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the pin's key and the commit of each Hub model that a record names."""
    settings = record["settings"]
    options = settings.get("mechanism") or settings.get("options") or settings.get("encoder") or {}
    commit = record.get("provenance", record).get("model_revision")
    if "model" in options and is_commit(commit):
        yield model_key(options["model"], options.get("revision")), commit
    for model in options.values():
        if isinstance(model, dict) and isinstance(model.get("model"), str):
            commit = record.get("model_revisions", {}).get(model["model"])
            if is_commit(commit):
                yield model_key(model["model"], model.get("revision")), commit


def adapted_records(downloads: Path) -> dict[Path, dict[str, Any]]:
    """Return the record of each adapted model of format 1, by its folder."""
    records = {
        path.parent: json.loads(path.read_bytes()) for path in downloads.glob("models/bart-*/dpsize.json")
    }
    return {folder: record for folder, record in records.items() if record["format_version"] == 1}


def stored_pins(files: list[Path], downloads: Path) -> Pins:
    """Return the choices that these results were made with, so that no new default replaces them."""
    pins = Pins()
    commit_uses: dict[str, Counter[str]] = defaultdict(Counter)
    adapted = adapted_records(downloads)
    for path in files:
        record = old_record(path) or {}
        settings = record["settings"]
        mechanism = settings.get("mechanism", {})
        if "sample" in record:
            pins.duplicates.setdefault(settings["dataset"], record["sample"].get("duplicates", "apart"))
        if "guarantee" in record and cuts_unless_told(mechanism):
            pins.cutting_mechanisms.append(settings["variant"].partition("-")[0])
        if "classifier" in settings and cuts_unless_told(settings["options"]):
            pins.cutting_classifiers.append(settings["classifier"])
        for key, commit in used_commits(adapted.get(Path(mechanism.get("model", "")), record)):
            commit_uses[key][commit] += 1
    pins.model_commits = {key: uses.most_common(1)[0][0] for key, uses in commit_uses.items()}
    pins.cutting_mechanisms = sorted(set(pins.cutting_mechanisms))
    pins.cutting_classifiers = sorted(set(pins.cutting_classifiers))
    return pins
